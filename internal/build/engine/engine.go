// Package engine takes a shop's orders to a rankfile, to counted units, or to
// the explanation of one product's rank.
//
// Each of the three starts the same way: package feed reads the rows, and
// package count settles them, in memory or through a ledger. What follows
// cannot tell which it was, and so gives the same bytes either way.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/salesrank/salesrank/internal/build/catalog"
	"github.com/salesrank/salesrank/internal/build/feed"
	"github.com/salesrank/salesrank/internal/build/orders"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/rankfile"
)

// Options describe one run.
type Options struct {
	Orders  []string // files, folders, "-" and kafka:// addresses; with none, the ledger is only read
	Reading orders.Options
	Kafka   feed.Kafka
	State   string // the ledger's folder; empty for a run from scratch

	Rules    score.Rules
	BuyerCap int64 // 0 for no cap
	// AsOf is a whole hour. If it is zero, it is the first one after the newest
	// row, but not later than now.
	AsOf time.Time

	Categories string // a file for tree.Load
	// Catalog, if set, loads the catalogue. The run lets go of it before ranking,
	// when it needs the most memory.
	Catalog func(context.Context) (*catalog.Catalog, error)

	Name              string
	Titles, OmitSales bool
	// Previous, if set, calls use once with the version before asOf, or with nil.
	Previous func(asOf time.Time, use func(*rankfile.File) error) error

	// Progress, if set, is told how far each stage has come. A total of 0 is unknown.
	Progress func(stage string, done, total int64)
}

// Check reports the first option that is out of range, by its flag.
func (o *Options) Check() error {
	switch {
	case o.BuyerCap < 0:
		return fmt.Errorf("--buyer-cap is %d; give a number of units, or 0 for no cap", o.BuyerCap)
	case !o.AsOf.Equal(o.AsOf.Truncate(time.Hour)):
		return fmt.Errorf("--at %s is not a whole hour in UTC; use %s", o.AsOf.UTC().Format(time.RFC3339), o.AsOf.Truncate(time.Hour).UTC().Format(time.RFC3339))
	case len(o.Orders) == 0 && o.State == "":
		return errors.New("name the orders to read, or a ledger with --state")
	}
	return o.Rules.Check()
}

// Rank writes the ranking to w as a rankfile.
func Rank(ctx context.Context, w io.Writer, options Options) (*Summary, error) {
	return start(ctx, options, func(r *run) error {
		shelf, err := r.loadShelf(ctx)
		if err != nil {
			return err
		}
		if err := r.read(ctx); err != nil {
			return err
		}
		ranked, err := r.rank(ctx, shelf)
		if err != nil {
			return err
		}

		r.Progress("writing", 0, 0)
		ranked.OmitSales = r.OmitSales
		header := rankfile.Header{Name: r.Name, AsOf: r.AsOf, Rules: r.Rules.String(), Divisor: r.scale.Divisor()}
		write := func(previous *rankfile.File) (err error) {
			r.summary.Version, err = ranked.Write(ctx, w, header, previous)
			return err
		}
		if r.Previous == nil {
			return write(nil)
		}
		return r.Previous(r.AsOf, write)
	})
}
