package builder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder/internal/catalog"
	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/ledger"
	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/category"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/score"
)

// A run holds the counted units that its options lead to.
type run struct {
	settings
	counter count.Counter
	job     count.Job
	scale   *score.Scale // once the rows are read
	summary report

	defined *category.Tree  // from Categories
	checked map[string]bool // the category cells that rows have had
}

// start opens a run, does some work with it and closes it.
func start(ctx context.Context, inputs []string, opts RankOptions, work func(*run) error) (*Summary, error) {
	r, err := newRun(inputs, opts)
	if err != nil {
		return nil, err
	}
	if err = work(r); err == nil {
		err = r.counter.Finish(ctx, &r.job)
	}
	if err = errors.Join(err, r.counter.Close()); err != nil {
		return nil, err
	}
	s := r.summary // a pointer into r would hold on to its tallies
	return &Summary{s.Version, s.AsOf, s.NewestOrder, s.Products, s.Lists, &s}, nil
}

func newRun(inputs []string, opts RankOptions) (r *run, err error) {
	r = &run{checked: make(map[string]bool)}
	if r.settings, err = opts.settings(); err != nil {
		return nil, err
	} else if len(inputs) == 0 && r.State == "" {
		return nil, message.Usagef("name the orders to read, or a ledger with --state")
	}
	if r.defined, err = catalog.LoadTree(r.Categories, r.Encoding); err != nil {
		return nil, err
	}
	reader, err := orders.NewReader(r.reading)
	if err != nil {
		return nil, err
	}
	r.job = count.Job{
		Rules: r.rules, AsOf: r.AsOf.UTC(), Stage: func(name string) { r.Progress(name, 0, 0) },
		Feed: &orders.Feed{
			Reader: reader, Sources: orders.Sources(inputs, r.Kafka), Row: r.take,
			Progress: func(done, total int64) { r.Progress("reading", done, total) },
		},
		Batch: count.Batch{KeepTitles: r.Titles, Exclude: make(map[string]bool)},
	}
	for _, product := range r.Exclude {
		if product != "" {
			r.job.Batch.Exclude[product] = true
		}
	}
	if r.State == "" {
		r.counter = &count.Memory{BuyerCap: r.buyerCap}
		return r, nil
	}
	r.counter, err = ledger.Open(r.State, ledger.RulesOf(r.reading, r.buyerCap, slices.Sorted(maps.Keys(r.job.Batch.Exclude))))
	return r, err
}

// read counts the orders, and settles the as-of time.
func (r *run) read(ctx context.Context) error {
	job := &r.job
	// A row before this hour is also before the default as-of time.
	job.Batch.Cutoff = cmp.Or(job.AsOf, time.Now().Truncate(time.Hour)).Unix()
	err := r.counter.Count(ctx, job)
	if two, ok := errors.AsType[*count.BuyersError](err); ok {
		where := job.Feed.Positions.Where
		return fmt.Errorf("%s and %s: %w; correct one row, leave the product out with --exclude, or read no buyers with --column buyer=",
			where(two.First.Source, two.First.Row), where(two.Second.Source, two.Second.Row), err)
	} else if err != nil {
		return err
	}
	r.AsOf = job.AsOf
	r.scale = score.NewScale(r.rules, r.AsOf)

	s := &r.summary
	s.AsOf, s.NewestOrder, s.WindowStart = r.AsOf, time.Unix(job.Newest, 0).UTC(), score.Start(r.scale.First)
	s.Input, s.Sources, s.Released = job.Feed.Reader.Summary(), job.Feed.Report, job.Released
	s.Input.Rows -= s.Sources.Passed
	s.Rows, s.Amounts = job.Batch.Account.Close(r.scale.First)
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
	r.job.Batch.Add(source, row)
	return nil
}

// days yields the days of the window.
func (r *run) days(yield func(int64) bool) {
	for day := score.Day(r.scale.First); day <= score.Day(r.scale.Last) && yield(day); day++ {
	}
}

// titles returns for each product the title on its latest sale in the window.
// Of several in that hour it takes the last by bytes, whatever their order.
func (r *run) titles(ctx context.Context) (map[string]count.Title, error) {
	titles := make(map[string]count.Title)
	for day := range r.days {
		err := r.counter.Titles(ctx, day, func(t count.Title) {
			best := titles[string(t.Product)]
			if r.scale.Holds(t.Hour) && cmp.Or(cmp.Compare(t.Hour, best.Hour), bytes.Compare(t.Text, best.Text)) > 0 {
				titles[string(t.Product)] = count.Title{Hour: t.Hour, Text: slices.Clone(t.Text)}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return titles, nil
}
