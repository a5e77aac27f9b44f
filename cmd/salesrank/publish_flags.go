package main

import (
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/keys"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/publish"
	"github.com/salesrank/salesrank/internal/store"
)

// keyFlags are the flags of every command that writes a manifest.
type keyFlags struct {
	key       string
	changeKey bool
}

func (f *keyFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.key, "key", "", "sign the manifest with the private key in this `file`")
	flags.BoolVar(&f.changeKey, "change-key", false, "accept a store that --key did not sign: to start, rotate or stop signing")
}

func (f *keyFlags) publisher(location string, logger *slog.Logger) (*publish.Publisher, error) {
	s, err := store.Open(location)
	if err != nil {
		return nil, usagef("%w", err)
	}
	p := &publish.Publisher{Store: s, ChangeKey: f.changeKey, Logger: logger}
	if f.key != "" {
		p.Key, err = keys.ReadPrivate(f.key)
	}
	return p, err
}

// publishFlags are the flags that publish and run share.
type publishFlags struct {
	signing keyFlags
	keep    int
	patches bool
	options publish.Options
}

func (f *publishFlags) register(flags *pflag.FlagSet) {
	f.signing.register(flags)
	gates, defaults := &f.options.Gates, publish.DefaultGates()
	flags.BoolVar(&f.options.Force, "force", false, "publish whatever the gates say")
	flags.Float64Var(&gates.MaxDrop, "max-drop", defaults.MaxDrop, "refuse a fall in ranked products of more than this `percent`")
	flags.Float64Var(&gates.MaxCategoryDrop, "max-category-drop", defaults.MaxCategoryDrop, "refuse a fall in a large category of more than this `percent`")
	flags.Float64Var(&gates.LargeCategory, "large-category", defaults.LargeCategory, "a category is large from this `percent` of all products; a department always is")
	flags.Float64Var(&gates.MaxTurnover, "max-turnover", defaults.MaxTurnover, "refuse a top 100 of which more than this `percent` is new")
	flags.DurationVar(&f.options.ActivateIn, "activate-in", 0, "let sidecars fetch first, and switch every client this long after the upload")
	flags.IntVar(&f.keep, "keep", publish.DefaultKeep, "versions to keep in the store")
	flags.BoolVar(&f.patches, "patches", true, "upload a patch from the previous version beside the file")
}

// publisher checks the flags and completes f.options.
func (f *publishFlags) publisher(location string, logger *slog.Logger) (*publish.Publisher, error) {
	gates := f.options.Gates
	for _, percent := range []float64{gates.MaxDrop, gates.MaxCategoryDrop, gates.LargeCategory, gates.MaxTurnover} {
		if inRange := percent >= 0 && percent <= 100; !inRange {
			return nil, usagef("a gate's limit is a percentage from 0 to 100, not %g", percent)
		}
	}
	if f.keep < 1 || f.keep > manifest.MaxRetained {
		return nil, usagef("--keep %d: it must be from 1 to %d", f.keep, manifest.MaxRetained)
	}
	if f.options.ActivateIn < 0 {
		return nil, usagef("--activate-in %s: it cannot be negative", f.options.ActivateIn)
	}
	f.options.NoPatch = !f.patches
	p, err := f.signing.publisher(location, logger)
	if err != nil {
		return nil, err
	}
	p.Keep = f.keep
	return p, nil
}
