package main

import (
	"log/slog"

	"github.com/salesrank/salesrank/sidecar/history"

	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/keys"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/publisher"
)

// keyFlags are the flags of every command that writes a manifest.
type keyFlags struct {
	key           string
	changeKey     bool
	sequenceAbove int64
}

func (f *keyFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.key, "key", "", "sign the manifest with the private key in this `file`")
	flags.Int64Var(&f.sequenceAbove, "sequence-above", 0, "raise the manifest's sequence above this `number`, which sidecars that ignore it as stale have seen")
	flags.BoolVar(&f.changeKey, "change-key", false, "accept a store that --key did not sign: to start, rotate or stop signing")
}

func (f *keyFlags) publisher(location string, config publisher.Config) (_ *publisher.Publisher, err error) {
	config.ChangeKey, config.SequenceAbove = f.changeKey, f.sequenceAbove
	if f.key != "" {
		if config.Key, err = keys.ReadPrivate(f.key); err != nil {
			return nil, err
		}
	}
	return publisher.Open(location, config)
}

// publishFlags are the flags that publish and run share.
type publishFlags struct {
	signing        keyFlags
	keep, keepDays int
	flags          *pflag.FlagSet
	patches        bool
	options        publisher.Options
}

func (f *publishFlags) register(flags *pflag.FlagSet) {
	f.signing.register(flags)
	gates, defaults := new(publisher.Gates), publisher.DefaultGates()
	f.options.Gates = gates
	flags.BoolVar(&f.options.Force, "force", false, "publish whatever the gates say")
	flags.Float64Var(&gates.MaxDrop, "max-drop", defaults.MaxDrop, "refuse a fall in ranked products of more than this `percent`")
	flags.Float64Var(&gates.MaxCategoryDrop, "max-category-drop", defaults.MaxCategoryDrop, "refuse a fall in a large category of more than this `percent`")
	flags.Float64Var(&gates.LargeCategory, "large-category", defaults.LargeCategory, "a category is large from this `percent` of all products; a department always is")
	flags.Float64Var(&gates.MaxTurnover, "max-turnover", defaults.MaxTurnover, "refuse a top 100 of which more than this `percent` is new")
	flags.DurationVar(&f.options.ActivateIn, "activate-in", 0, "let sidecars fetch first, and switch every client this long after the upload")
	flags.IntVar(&f.keep, "keep", publisher.DefaultKeep, "versions to keep in the store")
	flags.IntVar(&f.keepDays, "keep-days", history.Days, "also keep the first version of each of this many days, for history; --keep alone makes it 0")
	f.flags = flags
	flags.BoolVar(&f.patches, "patches", true, "upload a patch from the previous version beside the file")
}

// publisher opens the store, and completes f.options.
func (f *publishFlags) publisher(location string, logger *slog.Logger) (*publisher.Publisher, error) {
	if f.keep == 0 {
		return nil, message.Usagef("--keep 0: it must be from 1 to %d", manifest.MaxRetained)
	}
	f.options.NoPatch = !f.patches
	if f.flags.Changed("keep") && !f.flags.Changed("keep-days") { // whoever counts versions gets that many
		f.keepDays = 0
	}
	return f.signing.publisher(location, publisher.Config{Keep: f.keep, KeepDays: f.keepDays, Logger: logger})
}
