package main

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/publish"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

func init() { commands = append(commands, newRunCommand) }

type runFlags struct {
	ranking           rankFlags
	publishing        publishFlags
	out               string
	at                timeFlag
	hourly, byClock   bool
	delay, maxSilence time.Duration
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "run ORDERS... STORE",
		GroupID: groupShip,
		Short:   "Rank and publish, once or every hour",
		Long: `Run ranks the orders and publishes the result, with the flags of rank and of
publish. Previous ranks come from the store's newest good version of an earlier
hour, so a retried hour keeps its arrows.

Once, the as-of time is chosen as for rank; a scheduler's job should give
--by-clock. With --hourly it ranks the current hour, and then each new one. A
failed hour leaves the last list in place and is tried again.

Every run reports the time of the newest order, so that a dead feed shows.`,
		Example: `  salesrank run orders/ /srv/ranks
  salesrank run orders/ s3://ranks/uk --catalog products.csv --state ledger --hourly --max-silence 6h`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.run(cmd, args[:len(args)-1], args[len(args)-1])
		},
	}
	flags := cmd.Flags()
	f.ranking.register(flags)
	f.publishing.register(flags)
	flags.StringVarP(&f.out, "out", "o", "", "also keep the rankfile at this `path`, even if a gate refuses it")
	flags.Var(&f.at, "at", "the as-of time: RFC 3339, or a date for its midnight in UTC")
	flags.BoolVar(&f.byClock, "by-clock", false, "rank as of the current hour, however old the newest order is")
	flags.BoolVar(&f.hourly, "hourly", false, "keep running, and publish every hour by the clock")
	flags.DurationVar(&f.delay, "delay", time.Minute, "with --hourly, wait this long past the hour for its last orders")
	flags.DurationVar(&f.maxSilence, "max-silence", 0, "publish nothing if the newest order is this much older than the as-of time (default: no limit)")
	cmd.MarkFlagsMutuallyExclusive("at", "hourly")
	cmd.MarkFlagsMutuallyExclusive("at", "by-clock")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, inputs []string, location string) error {
	switch {
	case f.delay < 0 || f.delay >= time.Hour:
		return usagef("--delay %s: it must be from 0 to less than an hour", f.delay)
	case f.maxSilence < 0:
		return usagef("--max-silence %s: it cannot be negative", f.maxSilence)
	case f.hourly && slices.Contains(inputs, "-"):
		return usagef("--hourly cannot read standard input again each hour; name a file or a folder")
	}
	if _, err := f.ranking.options(inputs, f.at.Time); err != nil { // no later hour would mend these
		return err
	}
	logger := warnings(cmd)
	if f.hourly {
		logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	}
	p, err := f.publishing.publisher(location, logger)
	if err != nil {
		return err
	}
	defer p.Close()
	if f.byClock {
		f.at.Time = time.Now().UTC().Truncate(time.Hour)
	}
	if !f.hourly {
		return refusalExit(f.once(cmd, p, inputs, f.at.Time))
	}
	publish.Hourly(cmd.Context(), f.delay, func(hour time.Time) error {
		err := f.once(cmd, p, inputs, hour)
		if err != nil && cmd.Context().Err() == nil {
			logger.Error("the hour was not published; the last list stays", "as_of", hour, "error", err)
		}
		debug.FreeOSMemory() // it has nothing to do for most of an hour
		return err
	})
	return nil
}

func (f *runFlags) once(cmd *cobra.Command, p *publish.Publisher, inputs []string, asOf time.Time) (err error) {
	ctx, out := cmd.Context(), f.out
	if out == "" {
		if out, err = p.ScratchPath("new.rank"); err != nil {
			return err
		}
	}
	summary, err := f.ranking.rank(cmd, inputs, out, asOf, func(asOf time.Time) (string, error) {
		path, err := p.Previous(ctx, asOf)
		if path == "" {
			return "", err
		}
		err = loader.Read(path, func(old *rankfile.File) error {
			if old.Header().Name != f.ranking.build.name {
				path = "" // that is for the gate to refuse, or --force to allow
			}
			return nil
		})
		return path, err
	})
	if err != nil {
		return err
	}
	printSummary(cmd.ErrOrStderr(), summary)
	if silence := summary.AsOf.Sub(summary.NewestOrder); f.maxSilence > 0 && silence > f.maxSilence {
		return fmt.Errorf("the newest order is from %s, %s before the as-of time, and --max-silence is %s; is the feed alive?",
			summary.NewestOrder.Format(time.RFC3339), silence, f.maxSilence)
	}
	result, err := p.Publish(ctx, out, f.publishing.options)
	if err != nil {
		return err
	}
	return printPublished(cmd, result)
}
