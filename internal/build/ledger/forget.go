package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/score"
)

// forgetAtOnce bounds the orders that one commit forgets, and so its memory. It
// is a variable for the sake of tests.
var forgetAtOnce = 1 << 20

// Covers reports why the ledger cannot give a ranking as of a time, if it cannot.
func (l *Ledger) Covers(rules score.Rules, asOf time.Time) error {
	if taken := l.State.NewestTaken; taken >= asOf.Unix() {
		return fmt.Errorf("the ledger %s has counted rows up to %s and cannot go back to %s; give a later --at, rank without --state, or %s",
			l.dir, time.Unix(taken, 0).UTC().Format(time.RFC3339), asOf.Format(time.RFC3339), l.rebuild())
	}
	if first := rules.FirstHour(asOf); first < l.State.Kept {
		return fmt.Errorf("the window starts at %s, and the ledger %s has forgotten what came before %s; give a shorter --window or a later --at, or %s",
			score.Start(first).Format(time.RFC3339), l.dir, score.Start(l.State.Kept).Format(time.RFC3339), l.rebuild())
	}
	return nil
}

// Finish ends a run that went well. It commits the State, and forgets the orders
// whose newest row is more than twice the window before asOf, with the units of
// that time. It then waits for the database to tidy itself.
func (l *Ledger) Finish(ctx context.Context, rules score.Rules, asOf time.Time) error {
	l.State.AsOf, l.State.Window = asOf.Unix(), max(l.State.Window, rules.Window)
	// A mistyped --at, years ahead, must not empty the ledger.
	present := min(asOf.Unix(), max(time.Now().Unix(), l.State.NewestTaken))
	l.State.Kept = max(l.State.Kept, score.Hour(present)-2*24*int64(l.State.Window))
	l.State.Positions.Forget(l.State.Kept * 3600)
	for more := true; more; {
		c := newChange()
		var err error
		if more, err = l.forgetOrders(ctx, c); err == nil {
			err = errors.Join(l.forgetPages(ctx, c, unitsKind), l.forgetPages(ctx, c, titleKind))
		}
		if err != nil {
			return l.damaged(err)
		}
		if err := l.commit(ctx, c); err != nil {
			return err
		}
	}
	l.store.settle(ctx)
	return nil
}

var errEnough = errors.New("enough has been read")

func (l *Ledger) forgetPages(ctx context.Context, c *change, kind byte) error {
	end := key(kind, score.Day(l.State.Kept))
	err := l.store.scan(ctx, key(kind), end, func(_, _ []byte) error { return errEnough })
	if errors.Is(err, errEnough) {
		c.deleteBefore(end)
		return nil
	}
	return err
}

// forgetOrders removes old orders and their places in the indexes, and reports
// whether there are more.
func (l *Ledger) forgetOrders(ctx context.Context, c *change) (more bool, err error) {
	var due []string
	err = l.store.scan(ctx, key(timeKind), key(timeKind, l.State.Kept), func(k, list []byte) (err error) {
		if len(due) >= forgetAtOnce {
			return errEnough
		}
		c.deleteBefore(append(slices.Clone(k), 0))
		due, err = decodeNames(due, list)
		return err
	})
	if more = errors.Is(err, errEnough); err != nil && !more {
		return false, err
	}
	orders := make(map[string][]count.Event)
	if err := l.loadOrders(ctx, orders, due); err != nil {
		return false, err
	}

	var groups []string
	for order, events := range orders {
		if newestHour(events) >= l.State.Kept { // it has a later entry in the index
			delete(orders, order)
			continue
		}
		c.set(string(orderKind)+order, nil)
		groups = appendGroups(groups, events)
	}
	lists, err := l.store.getAll(ctx, buyerKind, groups)
	for g, list := range lists {
		members, err := decodeNames(nil, list)
		if err != nil {
			return false, err
		}
		var rest []byte
		for _, order := range members {
			if orders[order] == nil {
				rest = appendName(rest, order)
			}
		}
		c.set(string(buyerKind)+g, rest)
	}
	return more, err
}
