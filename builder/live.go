package builder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/ledger"
	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/category"
	"github.com/salesrank/salesrank/internal/clock"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/score"
	"github.com/salesrank/salesrank/rankfile"
)

// liveOverlap is the most that :since reaches back between two reads of live ranks. A
// transaction that commits later than that counts from the next hour's run.
const liveOverlap = time.Minute

// mostMoved limits a client's memory for live ranks to about 300 MB.
const mostMoved = 1_000_000

// A Live follows the orders that come after a run, and says which products they move.
// It works on a copy of the ledger, so the next run can go on beside it. It is for one goroutine.
type Live struct {
	run     *run
	inputs  []string
	last    *ledger.Overlay // of the hour before, until the run has ended
	overlay *ledger.Overlay
	totals  *count.TotalsIndex // as the run ranked them
	scale   *score.Scale
	chooser chooser

	asOf     time.Time
	products map[string]*liveProduct
	moved    []*liveProduct
	added    []rankfile.Category
	lists    map[category.Node]uint32
	err      error
}

// A liveProduct is one that has had rows since the run.
type liveProduct struct {
	totals []count.Total
	move   rankfile.Move
	listed bool // in Live.moved
}

// RankLive is [Rank], and also returns a Live that goes on from the version written. It needs
// a ledger. The Live of the run before, which may be nil or in use, makes it start sooner.
func RankLive(ctx context.Context, w io.Writer, inputs []string, opts RankOptions, before *Live) (*Summary, *Live, error) {
	if err := opts.CheckLive(); err != nil {
		return nil, nil, err
	}
	l := &Live{inputs: inputs, products: map[string]*liveProduct{}, lists: map[category.Node]uint32{}}
	if before != nil {
		l.last = before.overlay
	}
	summary, err := start(ctx, inputs, opts, false, func(r *run) error {
		r.live = l
		return r.write(ctx, w)
	})
	if err != nil {
		return nil, nil, err
	}
	return summary, l, nil
}

// CheckLive is [RankOptions.Check] for [RankLive].
func (o RankOptions) CheckLive() error {
	switch {
	case o.State == "" || o.DryRun:
		return message.Usagef("--live goes on from a ledger; give --state FOLDER, and no --dry-run")
	case o.Only != "" && o.Only != rankfile.Overall:
		return message.Usagef("--live places each order in the overall list, so it cannot go with --only")
	case o.OmitSales:
		return message.Usagef("--live publishes the sales figures of the products that move, so it cannot go with --omit-sales")
	}
	return o.Check()
}

func (l *Live) takeOver(ctx context.Context, r *run) (err error) {
	l.run, l.scale = r, score.NewLiveScale(r.rules, r.AsOf)
	l.chooser = chooser{run: r, placement: r.placement, titles: map[string]count.Title{}}
	l.overlay, err = r.counter.(*ledger.Ledger).Overlay(ctx, &r.job, count.Families{Of: r.familyOf()}, l.last)
	l.last = nil
	return err
}

// Close frees the copy of the ledger.
func (l *Live) Close() error { return l.overlay.Close() }

// Err returns why there will be no more increments, or nil.
func (l *Live) Err() error { return l.err }

// Next reads what is new in the sources, and returns the increment that it makes. Base is the
// version that the run wrote. If a source fails, the next call reads the same rows again. Any
// other error is final, and [Live.Err] returns it.
func (l *Live) Next(ctx context.Context, base *rankfile.File) (*rankfile.Increment, error) {
	if l.err != nil {
		return nil, l.err
	}
	in, err := l.next(ctx, base)
	if _, passing := errors.AsType[*ledger.SourceError](err); !passing {
		l.err = err
	}
	return in, err
}

func (l *Live) next(ctx context.Context, base *rankfile.File) (*rankfile.Increment, error) {
	r, now := l.run, clock.Now(ctx).UTC()
	if base.Version() != r.summary.Version {
		return nil, fmt.Errorf("these live ranks go on from %s, not from %s", r.summary.Version, base.Version())
	} else if score.Hour(now.Unix()) > l.scale.Last {
		return nil, fmt.Errorf("%s is too old for live ranks; they go on with the next version", base.Version())
	}
	reader, err := orders.NewReader(r.reading)
	if err = cmp.Or(err, l.overlay.Count(ctx, reader, now)); err != nil {
		return nil, err
	}
	if l.asOf.IsZero() {
		r.job.Feed.Sources = r.sources(l.inputs, liveOverlap)
	}
	touched, err := l.addTallies(&r.job.Batch)
	if err != nil {
		return nil, err
	}
	in, known := l.increment(l.asOf), len(l.added)
	for _, p := range touched {
		if err := l.place(base, p); err != nil {
			return nil, err
		}
		if !p.listed && (p.move.Previous > 0 || p.move.Lists != nil) {
			p.listed, l.moved = true, append(l.moved, p)
		}
		if p.listed {
			in.Moves = append(in.Moves, p.move)
		}
	}
	if len(l.moved) > mostMoved {
		return nil, fmt.Errorf("more than %s products have moved, which is the limit", message.Number(mostMoved))
	}
	// Each increment is at least a microsecond after the one before, even on a clock that steps back.
	l.asOf = time.UnixMicro(max(now.UnixMicro(), cmp.Or(l.asOf, r.AsOf).UnixMicro()+1)).UTC()
	in.AsOf, in.Categories = l.asOf, slices.Clone(l.added[known:])
	return in, nil
}

// Whole returns one increment in place of all that Next has returned.
func (l *Live) Whole() *rankfile.Increment {
	in := l.increment(time.Time{})
	in.Categories, in.Moves = slices.Clone(l.added), make([]rankfile.Move, len(l.moved))
	for i, p := range l.moved {
		in.Moves[i] = p.move
	}
	return in
}

func (l *Live) increment(since time.Time) *rankfile.Increment {
	r := l.run
	return &rankfile.Increment{
		Base: r.summary.Version, Since: since, AsOf: l.asOf,
		Divisor: l.scale.Weight(r.scale.Last + 1).Float64(), ByUnits: r.rules.Measure == score.Window,
	}
}

// addTallies adds a batch to the products' totals, and returns the products that it changed.
func (l *Live) addTallies(b *count.Batch) (touched []*liveProduct, err error) {
	seen := make(map[*liveProduct]bool)
	for _, day := range b.Tallies.All() {
		err = errors.Join(err, b.Tallies.Read(day, func(t *count.Tally) {
			if t.Units == 0 || !l.scale.Holds(t.Hour) || l.run.excluded.has(t.Product) {
				return
			}
			p := l.product(t.Product)
			i := slices.IndexFunc(p.totals, func(x count.Total) bool { return bytes.Equal(x.Category, t.Category) })
			if i < 0 {
				i, p.totals = len(p.totals), append(p.totals, count.Total{Product: p.totals[0].Product, Category: bytes.Clone(t.Category)})
			}
			total := &p.totals[i]
			total.Key, total.Units = total.Key.Add(l.scale.Weight(t.Hour).Times(t.Units)), total.Units+t.Units
			if !seen[p] {
				seen[p], touched = true, append(touched, p)
			}
		}))
	}
	for _, day := range b.Titles.All() {
		for _, page := range b.Titles.Pages(day) {
			err = errors.Join(err, count.ReadTitles(day, page, func(t count.Title) {
				if l.run.Titles {
					l.chooser.titles[string(t.Product)] = count.Title{Text: bytes.Clone(t.Text)}
				}
			}))
		}
	}
	return touched, err
}

// product returns the product that is ranked in place of an id. It has at least one total.
func (l *Live) product(id []byte) *liveProduct {
	if parent := l.run.placement.catalog.Lookup(id).Parent; parent != nil {
		id = parent
	}
	p := l.products[string(id)]
	if p == nil {
		if p = (&liveProduct{totals: l.totals.Append(nil, id)}); len(p.totals) == 0 {
			p.totals = []count.Total{{Product: bytes.Clone(id)}}
		}
		l.products[string(id)] = p
	}
	return p
}
