package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/atomicfile"
	"github.com/salesrank/salesrank/internal/build/catalog"
	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/engine"
	"github.com/salesrank/salesrank/internal/build/feed"
	"github.com/salesrank/salesrank/rankfile"
)

// rankFlags are the flags of every command that counts orders.
type rankFlags struct {
	build    buildFlags
	orders   orderFlags
	score    scoreFlags
	kafka    feed.Kafka
	state    string
	buyerCap int64
}

// register adds the flags that stay the same from hour to hour: all but --out,
// --at and --previous.
func (f *rankFlags) register(flags *pflag.FlagSet) {
	f.build.registerInput(flags)
	f.orders.register(flags)
	f.score.register(flags)
	flags.StringVar(&f.state, "state", "", "keep a ledger in this `folder`, so that each run reads only what is new")
	flags.Int64Var(&f.buyerCap, "buyer-cap", count.DefaultBuyerCap, "the most `units` that count for one buyer, product and day; 0 for no cap")
	flags.BoolVar(&f.kafka.TLS, "kafka-tls", false, "reach Kafka brokers over TLS")
	flags.StringVar(&f.kafka.User, "kafka-user", "", "the SASL `user` for Kafka")
	flags.StringVar(&f.kafka.Password, "kafka-password", "", "that user's `password`; better set as SALESRANK_KAFKA_PASSWORD")
	flags.StringVar(&f.kafka.Mechanism, "kafka-mechanism", "scram-sha-512", "the SASL `mechanism`: plain, scram-sha-256 or scram-sha-512")
}

// options checks the flags. A zero asOf leaves the time to the orders.
func (f *rankFlags) options(inputs []string, asOf time.Time) (options engine.Options, err error) {
	options = engine.Options{
		Orders: inputs, Kafka: f.kafka, State: f.state, BuyerCap: f.buyerCap, AsOf: asOf,
		Categories: f.build.categories, Name: f.build.name, Titles: f.build.titles, OmitSales: f.build.omitSales,
		Catalog: func(ctx context.Context) (*catalog.Catalog, error) { return f.orders.loadCatalog(ctx, f.build.titles) },
	}
	if options.Rules, err = f.score.rules(); err != nil {
		return options, err
	}
	if options.Reading, err = f.orders.options(f.build.columns); err != nil {
		return options, err
	}
	if err := options.Check(); err != nil {
		return options, usagef("%w", err)
	}
	engine.TuneCollector()
	return options, nil
}

// checkOut refuses an --out that would replace one of the inputs.
func (f *rankFlags) checkOut(out string, inputs []string) error {
	return checkNotInput(out, slices.Concat(inputs, f.orders.catalog, []string{f.build.categories}))
}

// rank ranks the orders into the file out. Once the as-of time is known it asks
// previous for the path of the version before, which may be "".
func (f *rankFlags) rank(cmd *cobra.Command, inputs []string, out string, asOf time.Time,
	previous func(asOf time.Time) (string, error),
) (summary *engine.Summary, err error) {
	options, err := f.options(inputs, asOf)
	if err = errors.Join(err, f.checkOut(out, inputs)); err != nil {
		return nil, err
	}
	options.Previous = func(asOf time.Time, use func(*rankfile.File) error) error {
		switch path, err := previous(asOf); {
		case err != nil:
			return err
		case path == "":
			return use(nil)
		default:
			return readSource(path, use)
		}
	}
	progress := startProgress(cmd.ErrOrStderr())
	defer progress.stop()
	options.Progress = progress.update
	err = atomicfile.Write(out, 0o444, func(w io.Writer) (err error) {
		summary, err = engine.Rank(cmd.Context(), w, options)
		return err
	})
	return summary, err
}
