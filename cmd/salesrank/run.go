package main

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/publisher"
)

func init() { commands = append(commands, newRunCommand) }

type runFlags struct {
	dayMovers               bool
	ranking                 rankFlags
	publishing              publishFlags
	out                     string
	hourly, byClock         bool
	delay, maxSilence, live time.Duration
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
failed hour leaves the last list in place and is tried again. --live does the
same, and between the hours publishes what has moved; it needs --state.

Every run reports the time of the newest order, so that a dead feed shows.`,
		Example: `  salesrank run orders/ /srv/ranks
  salesrank run orders/ s3://ranks/uk --catalog products.csv --state ledger --hourly --max-silence 6h
  salesrank run kafka://broker:9092/orders s3://ranks/uk --state ledger --live 1s`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.run(cmd, args[:len(args)-1], args[len(args)-1])
		},
	}
	flags := cmd.Flags()
	f.ranking.register(flags)
	f.ranking.registerOnly(flags)
	f.publishing.register(flags)
	flags.StringVarP(&f.out, "out", "o", "", "also keep the rankfile at this `path`, even if a gate refuses it")
	flags.Var(&f.ranking.build.at, "at", "the as-of time: RFC 3339, or a date for its midnight in UTC")
	flags.BoolVar(&f.ranking.opts.DryRun, "dry-run", false, "show the summary, how the top would change and what the gates say, and write neither ledger nor store")
	flags.BoolVar(&f.dayMovers, "day-movers", false, "also store the movers since the store's version of 24 hours earlier")
	flags.BoolVar(&f.byClock, "by-clock", false, "rank as of the current hour, however old the newest order is")
	flags.BoolVar(&f.hourly, "hourly", false, "keep running, and publish every hour by the clock")
	flags.DurationVar(&f.live, "live", 0, "as --hourly, and also publish live ranks this often")
	flags.DurationVar(&f.delay, "delay", time.Minute, "with --hourly or --live, wait this long past the hour for its last orders")
	flags.DurationVar(&f.maxSilence, "max-silence", 0, "publish nothing if the newest order is this much older than the as-of time (default: no limit)")
	cmd.MarkFlagsMutuallyExclusive("at", "hourly")
	cmd.MarkFlagsMutuallyExclusive("at", "live")
	cmd.MarkFlagsMutuallyExclusive("at", "by-clock")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, inputs []string, location string) error {
	options, err := f.ranking.options()
	if err != nil {
		return err
	}
	logger := warnings(cmd)
	if f.hourly = f.hourly || f.live != 0; f.hourly {
		logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	}
	p, err := f.publishing.publisher(location, logger)
	if err != nil {
		return err
	}
	defer p.Close()
	progress := startProgress(cmd.ErrOrStderr())
	defer progress.clear()
	options.Progress = progress.update
	if f.byClock {
		options.AsOf = time.Now().UTC().Truncate(time.Hour)
	}
	job := publisher.Job{Orders: inputs, Rank: options, Publish: f.publishing.options, DayMovers: f.dayMovers, Out: f.out, MaxSilence: f.maxSilence, Preview: cmd.OutOrStdout()}
	job.Ranked = func(summary *builder.Summary) {
		progress.clear()
		fmt.Fprint(cmd.ErrOrStderr(), summary)
	}
	if f.hourly {
		job.Published = func(result publisher.Result) { _ = printPublished(cmd, result) } // a closed pipe must not stop the job
		if f.live != 0 {
			return p.Live(cmd.Context(), job, f.delay, f.live)
		}
		return p.Hourly(cmd.Context(), job, f.delay)
	}
	result, err := p.Run(cmd.Context(), job)
	if err != nil || options.DryRun {
		return err
	}
	return printPublished(cmd, result)
}
