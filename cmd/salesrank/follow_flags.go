package main

import (
	"log/slog"
	"time"

	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/keys"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/sidecar/follower"
)

// followFlags are the flags of serve that configure its follower.
type followFlags struct {
	poll, timeout time.Duration
	retain        int
	budget, rate  byteSize
	publicKeys    []string
	patches, live bool
}

func (f *followFlags) register(flags *pflag.FlagSet) {
	flags.DurationVar(&f.poll, "poll", 10*time.Second, "mean time between two looks at the store")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Second, "give up a manifest that takes this long, or a download that is all but silent for this long")
	flags.IntVar(&f.retain, "retain", 1, "older versions to keep, for paging across a swap and for a quick rollback")
	flags.Var(&f.budget, "disk-budget", "most bytes in --dir, downloads included, such as 6GB; it must hold two versions (default: no limit)")
	flags.Var(&f.rate, "rate-limit", "most bytes to download in a second, such as 50MB (default: no limit)")
	flags.StringArrayVar(&f.publicKeys, "public-key", nil, "take only manifests signed by a key in this `file`; can be repeated")
	flags.BoolVar(&f.live, "live", false, "also follow live ranks, for live=true and Client.Live")
	flags.BoolVar(&f.patches, "patches", true, "apply patches; =false downloads full files, which takes less CPU")
}

func (f *followFlags) options(logger *slog.Logger) (follower.Options, error) {
	opts := follower.Options{
		Poll: f.poll, Timeout: f.timeout, Retain: &f.retain,
		DiskBudget: int64(f.budget), RateLimit: int64(f.rate), NoPatches: !f.patches, Live: f.live, Logger: logger,
	}
	switch {
	case f.poll <= 0 || f.timeout <= 0:
		return opts, message.Usagef("--poll and --timeout must be above zero")
	case f.retain < 0 || f.retain > manifest.MaxRetained:
		return opts, message.Usagef("--retain %d: it must be from 0 to %d", f.retain, manifest.MaxRetained)
	}
	for _, path := range f.publicKeys {
		found, err := keys.ReadPublic(path)
		if err != nil {
			return opts, err
		}
		opts.PublicKeys = append(opts.PublicKeys, found...)
	}
	return opts, nil
}
