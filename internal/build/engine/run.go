package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/feed"
	"github.com/salesrank/salesrank/internal/build/ledger"
	"github.com/salesrank/salesrank/internal/build/orders"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/internal/build/tree"
)

// foldSize is the size from which a batch is folded at the next chance. It is a
// variable for the sake of tests.
var foldSize = 1 << 20

// A run holds the counted units that its options lead to.
type run struct {
	Options
	ledger  *ledger.Ledger // nil from scratch, when the batch keeps the tallies
	batch   count.Batch
	scale   *score.Scale // once the rows are read
	summary Summary

	defined *tree.Tree      // from Categories
	checked map[string]bool // the category cells that rows have had
}

// start opens a run, does a job with it and closes it.
func start(ctx context.Context, options Options, job func(*run) error) (*Summary, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	r := &run{Options: options, checked: make(map[string]bool)}
	if r.Progress == nil {
		r.Progress = func(string, int64, int64) {}
	}
	r.batch.KeepTitles, r.batch.Exclude = r.Titles, make(map[string]bool)
	for _, product := range r.Reading.Exclude {
		if product != "" {
			r.batch.Exclude[product] = true
		}
	}
	r.Reading.Exclude = nil // the batch drops them, the waiting rows too

	var err error
	if r.defined, err = tree.Load(r.Categories); err != nil {
		return nil, err
	}
	if r.State != "" {
		if r.ledger, err = ledger.Open(r.State, r.ledgerRules()); err != nil {
			return nil, err
		}
		r.Reading.DateOrder = r.ledger.State.Rules.DateOrder
		r.batch.KeepTitles, r.batch.Disguise = true, r.ledger.Disguiser()
	}
	err = job(r)
	if r.ledger != nil {
		if err == nil && len(r.Orders) > 0 {
			r.Progress("tidying", 0, 0)
			err = r.ledger.Finish(ctx, r.Rules, r.AsOf)
		}
		err = errors.Join(err, r.ledger.Close())
	}
	if err != nil {
		return nil, err
	}
	summary := r.summary // a pointer into r would hold on to its tallies
	return &summary, nil
}

func (r *run) ledgerRules() ledger.Rules {
	rules := ledger.Rules{BuyerCap: r.BuyerCap, DateOrder: r.Reading.DateOrder, Exclude: slices.Sorted(maps.Keys(r.batch.Exclude))}
	fixed := r.Reading
	fixed.States = maps.Clone(fixed.States)
	for state, kind := range r.Reading.States {
		if name, builtIn := orders.StateName(state); !builtIn {
			rules.NewStates = append(rules.NewStates, name+"="+kind.String())
			delete(fixed.States, state)
		}
	}
	rules.Reading = fixed.Fingerprint()
	return rules
}

// read counts the orders, and settles the as-of time.
func (r *run) read(ctx context.Context) error {
	reader, err := orders.NewReader(r.Reading)
	if err != nil {
		return err
	}
	// A row before this hour is also before the default as-of time.
	latest := time.Now().Truncate(time.Hour)
	if !r.AsOf.IsZero() {
		latest = r.AsOf
	}
	r.batch.Cutoff = latest.Unix()

	source := &feed.Feed{
		Reader: reader, Columns: r.Reading.Columns, Kafka: r.Kafka, Positions: new(feed.Positions),
		Row:        r.take,
		Checkpoint: ctx.Err,
		Progress:   func(done, total int64) { r.Progress("reading", done, total) },
	}
	switch {
	case len(r.Orders) == 0:
		err = r.lookBack()
	case r.ledger != nil:
		err = r.fold(ctx, source, latest)
	default:
		if err = source.Read(ctx, r.Orders); err == nil {
			r.Progress("counting", 0, 0)
			err = r.batch.Log.Settle(ctx, r.BuyerCap, &r.batch.Account, r.batch.Tally)
		}
	}
	if two, ok := errors.AsType[*count.BuyersError](err); ok {
		return fmt.Errorf("%s and %s: %w; correct one row, leave the product out with --exclude, or read no buyers with --column buyer=",
			source.Positions.Where(two.First.Source, two.First.Row), source.Positions.Where(two.Second.Source, two.Second.Row), err)
	} else if err != nil {
		return err
	}

	newest := r.batch.Newest
	if r.ledger != nil {
		newest = r.ledger.State.Newest
	}
	if newest == 0 {
		return errors.New("there are no order rows in the input")
	}
	if r.AsOf.IsZero() {
		r.AsOf = score.Start(min(score.Hour(newest)+1, score.Hour(latest.Unix())))
	}
	r.AsOf = r.AsOf.UTC()
	r.scale = score.NewScale(r.Rules, r.AsOf)

	s := &r.summary
	s.AsOf, s.NewestOrder, s.WindowStart = r.AsOf, time.Unix(newest, 0).UTC(), score.Start(r.scale.First)
	s.Input, s.Sources = reader.Summary(), source.Report
	s.Input.Rows -= s.Sources.Passed
	s.Rows, s.Amounts = r.batch.Account.Close(r.scale.First)
	if r.ledger != nil {
		return r.ledger.Covers(r.Rules, r.AsOf)
	}
	return nil
}

func (r *run) take(source int64, row *orders.Row) error {
	if row.Implied {
		r.summary.Implied++
	}
	// A category is checked now, while its row is known and no ledger holds it.
	if len(row.Category) > 0 && !r.checked[string(row.Category)] {
		if err := r.defined.Check(string(row.Category)); err != nil {
			return fmt.Errorf("%s:%d: %w", row.File, row.FileLine, err)
		}
		r.checked[string(row.Category)] = true
	}
	r.batch.Add(source, row)
	return nil
}

// lookBack takes the ledger as its last run left it, and changes nothing in it.
func (r *run) lookBack() error {
	last := time.Unix(r.ledger.State.AsOf, 0).UTC()
	switch {
	case r.ledger.State.AsOf == 0:
		return fmt.Errorf("no run has ended on the ledger %s; name the orders too", r.State)
	case r.AsOf.After(last):
		return fmt.Errorf("the ledger %s is as of %s; for a later --at, name the orders too", r.State, last.Format(time.RFC3339))
	case r.AsOf.IsZero():
		r.AsOf = last
	}
	return nil
}

// fold reads what is new into the ledger, in as many commits as memory asks for.
func (r *run) fold(ctx context.Context, source *feed.Feed, latest time.Time) (err error) {
	l := r.ledger
	if err := l.Covers(r.Rules, latest); err != nil {
		return err
	}
	if r.summary.Released, err = l.Release(ctx, &r.batch); err != nil {
		return err
	}
	commit := func() error {
		r.Progress("counting", 0, 0)
		l.State.Rules.DateOrder = source.Reader.DateOrder()
		return l.Fold(ctx, &r.batch)
	}
	source.Positions, source.Follow = &l.State.Positions, true
	source.Checkpoint = func() error {
		if r.batch.Size() >= foldSize {
			return commit()
		}
		return ctx.Err()
	}
	if err := source.Read(ctx, r.Orders); err != nil {
		return err
	}
	return commit()
}

// days yields the days of the window.
func (r *run) days(yield func(int64) bool) {
	for day := score.Day(r.scale.First); day <= score.Day(r.scale.Last) && yield(day); day++ {
	}
}

// tallies calls use with a day's tallies: from a ledger, those after a commit.
func (r *run) tallies(ctx context.Context, day, after int64, use func(*count.Tally)) error {
	if r.ledger != nil {
		return r.ledger.Tallies(ctx, day, after, use)
	}
	return errors.Join(r.batch.Tallies.Read(day, use), ctx.Err())
}

// totals returns each product's sums over the window.
func (r *run) totals(ctx context.Context) (*count.Totals, error) {
	if r.ledger != nil {
		return r.ledger.Totals(ctx, r.Rules, r.AsOf)
	}
	totals := new(count.Totals)
	_, err := totals.AddWindow(ctx, r.scale, r.batch.Tallies.Read)
	return totals, err
}

// titles returns for each product the title on its latest sale in the window.
// Of several in that hour it takes the last by bytes, whatever their order.
func (r *run) titles(ctx context.Context) (map[string]title, error) {
	titles := make(map[string]title)
	use := func(t *count.Tally) {
		best, ok := titles[string(t.Product)]
		if r.scale.Holds(t.Hour) && (!ok || t.Hour > best.hour || t.Hour == best.hour && string(t.Category) > string(best.text)) {
			titles[string(t.Product)] = title{t.Hour, slices.Clone(t.Category)}
		}
	}
	for day := range r.days {
		var err error
		if r.ledger != nil {
			err = r.ledger.Titles(ctx, day, use)
		} else {
			err = r.batch.Titles.Read(day, use)
		}
		if err != nil {
			return nil, err
		}
	}
	return titles, nil
}

type title struct {
	hour int64
	text []byte
}
