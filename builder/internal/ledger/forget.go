package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/salesrank/salesrank/internal/clock"
	"github.com/salesrank/salesrank/internal/score"
)

// covers reports why the ledger cannot give a ranking as of a time, if it cannot.
func (l *Ledger) covers(rules score.Rules, asOf time.Time) error {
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

// forget commits the State, and drops the orders
// whose newest row is more than twice the window before asOf, with the units of
// that time. A segment leaves the disk once it and those before it hold no other
// orders. It then waits for the database to tidy itself.
func (l *Ledger) forget(ctx context.Context, rules score.Rules, asOf time.Time) error {
	l.State.AsOf, l.State.Window = asOf.Unix(), max(l.State.Window, rules.Window)
	// A mistyped --at, years ahead, must not empty the ledger.
	present := min(asOf.Unix(), max(clock.Now(ctx).Unix(), l.State.NewestTaken))
	l.State.Kept = max(l.State.Kept, score.Hour(present)-2*24*int64(l.State.Window))
	l.State.Positions.Forget(l.State.Kept * 3600)
	for len(l.State.Segments) > 0 && l.State.Segments[0].Newest < l.State.Kept {
		l.State.Segments = l.State.Segments[1:]
	}
	if m := l.State.Migrated; m != nil && !slices.ContainsFunc(l.State.Segments, func(s Segment) bool { return !s.Listed }) && score.Hour(min(m.Newest, present)) < l.State.Kept {
		l.State.Migrated = nil
	}
	maps.DeleteFunc(l.State.Large, func(_ string, large Large) bool { return large.Hour < l.State.Kept })
	if err := l.commit(ctx, newChange()); err != nil {
		return err
	}

	first, day := l.State.Commit, score.Day(l.State.Kept)
	if len(l.State.Segments) > 0 {
		first = l.State.Segments[0].Commit
	}
	for _, end := range [][]byte{key(segmentKind, first), key(productKind, first), key(unitsKind, day), key(titleKind, day)} {
		if err := l.dropBefore(ctx, end); err != nil {
			return l.unwritable(err)
		}
	}
	l.store.settle(ctx)
	return nil
}

// dropBefore removes the keys of one kind that are before end, if there are any.
func (l *Ledger) dropBefore(ctx context.Context, end []byte) error {
	errSome := errors.New("there are some")
	err := l.store.scan(ctx, end[:1], end, func(_, _ []byte) error { return errSome })
	if errors.Is(err, errSome) {
		return l.store.replace(ctx, end[:1], end, newChange())
	}
	return err
}
