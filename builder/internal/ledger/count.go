package ledger

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/orders"
)

// FoldSize is the size from which a batch is folded at the next chance. It is a
// variable for the sake of tests.
var FoldSize = 1 << 20

// Count reads what is new into the ledger, in as many commits as memory asks
// for. A job with no sources takes the ledger as its last run left it.
func (l *Ledger) Count(ctx context.Context, job *count.Job) (err error) {
	if len(job.Feed.Sources) == 0 {
		err = l.lookBack(job)
	} else {
		err = l.readNew(ctx, job)
	}
	if err != nil {
		return err
	}
	if err := job.SetNewest(l.State.Newest); err != nil {
		return err
	}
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
	feed, b := job.Feed, &job.Batch
	if err := l.covers(job.Rules, job.Cutoff()); err != nil {
		return err
	}
	b.KeepTitles, b.HashBuyer = true, l.buyerHasher()
	if job.Released, err = l.Release(ctx, b); err != nil {
		return err
	}
	fold := func() error {
		job.Stage("counting")
		l.State.Rules.DateOrder = feed.Reader.DateOrder()
		return l.Fold(ctx, b)
	}
	feed.Reader.SetDateOrder(l.State.Rules.DateOrder)
	feed.Positions, feed.Follow = &l.State.Positions, true
	feed.Checkpoint = func() error {
		if b.Size() >= FoldSize {
			return fold()
		}
		return ctx.Err()
	}
	if err := feed.Read(ctx); err != nil {
		return err
	}
	return fold()
}

// Finish records that a job ended well, unless it only looked.
func (l *Ledger) Finish(ctx context.Context, job *count.Job) error {
	if len(job.Feed.Sources) == 0 {
		return nil
	}
	job.Stage("tidying")
	return l.forget(ctx, job.Rules, job.AsOf)
}

// RulesOf returns the Rules of a run.
func RulesOf(reading orders.Options, buyerCap int64, exclude []string) Rules {
	rules := Rules{BuyerCap: buyerCap, DateOrder: reading.DateOrder, Exclude: exclude}
	reading.States = maps.Clone(reading.States)
	for state, kind := range reading.States {
		if name, builtIn := orders.StateName(state); !builtIn {
			rules.NewStates = append(rules.NewStates, name+"="+kind.String())
			delete(reading.States, state)
		}
	}
	rules.Reading = reading.Fingerprint()
	return rules
}
