package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/score"
	"github.com/salesrank/salesrank/internal/table"
)

// FoldSize is the size from which a batch is folded at the next chance. It is a
// variable for the sake of tests.
var FoldSize = 1 << 20

// Count reads what is new into the ledger, in as many commits as memory asks
// for. A job with no sources takes the ledger as its last run left it.
func (l *Ledger) Count(ctx context.Context, job *count.Job) error {
	if len(job.Feed.Sources) == 0 {
		if err := l.lookBack(job); err != nil {
			return err
		}
		job.Batch.Cutoff = job.AsOf.Unix()
	}
	if err := l.readNew(ctx, job); err != nil {
		return err
	}
	if l.State.Newest == 0 && len(l.State.Segments) == 0 {
		return count.ErrNoRows
	}
	job.SetTimes(l.State.Times)
	return l.covers(job.Rules, job.AsOf)
}

func (l *Ledger) lookBack(job *count.Job) error {
	last := time.Unix(l.State.AsOf, 0).UTC()
	switch {
	case l.State.AsOf == 0:
		return fmt.Errorf("no run has ended on the ledger %s; name the orders too", l.dir)
	case job.AsOf.After(last):
		return fmt.Errorf("the ledger %s is as of %s; for a later --at, name the orders too", l.dir, last.Format(time.RFC3339))
	case job.AsOf.IsZero():
		job.AsOf = last
	}
	return nil
}

func (l *Ledger) readNew(ctx context.Context, job *count.Job) (err error) {
	feed, b, cutoff := job.Feed, &job.Batch, job.Batch.Cutoff
	if err := l.covers(job.Rules, job.Cutoff()); err != nil {
		return err
	}
	// A ledger cannot go back, so it takes no row from beyond the coming hour.
	b.Cutoff = min(cutoff, (score.Hour(b.Now)+1)*3600)
	b.KeepTitles, b.HashBuyer = true, l.buyerHasher()
	if job.Released, err = l.Release(ctx, b); err != nil {
		return err
	}
	var families *count.Families
	fold := func() (err error) {
		if families == nil {
			if families, err = l.takeFamilies(ctx, job); err != nil {
				return err
			}
		}
		job.Stage("counting")
		l.State.Rules.DateOrder = feed.Reader.DateOrder()
		if l.State.Families != families.Fingerprint && len(l.State.Segments) > 0 {
			l.State.Families = changing
		} else {
			l.State.Families = families.Fingerprint
		}
		if err := l.Fold(ctx, b, *families); err != nil {
			return err
		}
		return l.refold(ctx, b, *families)
	}
	feed.Reader.SetDateOrder(l.State.Rules.DateOrder)
	feed.Positions, feed.Follow = &l.State.Positions, true
	feed.Row = func(source int64, row *orders.Row) error { return l.add(job, source, row) }
	feed.Checkpoint = func() error {
		if b.Size() >= FoldSize {
			return fold()
		}
		return ctx.Err()
	}
	if err := cmp.Or(feed.Read(ctx), ctx.Err()); err != nil {
		return err
	}
	if err := fold(); err != nil || b.Cutoff == cutoff {
		return err
	}

	b.Cutoff = cutoff
	ahead, err := l.Release(ctx, b)
	if err != nil || b.Size() == 0 {
		return err
	}
	job.Released += ahead
	job.Notes = append(job.Notes, "--at is in the future, so the rows dated after the coming hour count in this run only, and still wait in the ledger")
	if l.trial == nil {
		if err := l.becomeTrial(); err != nil {
			return err
		}
	}
	return fold()
}

// takeFamilies asks for the job's families.
func (l *Ledger) takeFamilies(ctx context.Context, job *count.Job) (*count.Families, error) {
	ordered := slices.Clone(job.Ordered)
	for _, product := range l.State.Ordered {
		if len(ordered) < count.MostOrdered && !slices.Contains(ordered, product) {
			ordered = append(ordered, product)
		}
	}
	families, err := job.Families(ctx, ordered)
	if err != nil {
		return nil, err
	}
	l.State.Ordered = ordered
	return &families, nil
}

// Rows of at least largeRow units may come to mostLarge for one product. The rest of
// score.MaxUnits is left for its ordinary sales.
const (
	largeRow  = 1 << 16
	mostLarge = score.MaxUnits / 2
)

// Large is the sum of a product's large rows, and the hour of the newest.
type Large struct {
	Units int64 `json:"units"`
	Hour  int64 `json:"hour"`
}

// add gives the job a row, unless it has so many units that no later hour could be ranked.
func (l *Ledger) add(job *count.Job, source int64, row *orders.Row) error {
	units := row.Quantity
	if !row.Counted() {
		units = min(units, cmp.Or(l.State.Rules.BuyerCap, units))
	}
	if units >= largeRow && row.Kind == orders.Sale && !job.Batch.Excluded(row.Product) {
		large := l.State.Large[string(row.Product)]
		if large.Units+units > mostLarge {
			return &table.RowError{File: row.File, Line: row.FileLine, Problem: fmt.Sprintf(
				"%d units would take product %s past a ledger's limit of 2^31; correct the row", units, message.Quote(string(row.Product)))}
		}
		if row.Counted() { // an order's row may come again, and then adds nothing
			if l.State.Large == nil {
				l.State.Large = make(map[string]Large)
			}
			l.State.Large[string(row.Product)] = Large{large.Units + units, max(large.Hour, row.Hour)}
		}
	}
	if l.State.Migrated != nil {
		return l.State.Migrated.add(job, source, row)
	}
	return job.Add(source, row)
}

// Finish records that a job ended well, unless it was a trial or no row has a time yet.
func (l *Ledger) Finish(ctx context.Context, job *count.Job) error {
	if l.trial != nil || l.State.Newest == 0 {
		return nil
	}
	job.Stage("tidying")
	l.State.LastRun = job.Options
	return l.forget(ctx, job.Rules, job.AsOf)
}
