package ledger

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/internal/score"
)

// Release gives a batch the waiting rows that are before its cutoff, and
// returns their number. They leave the ledger when the batch is folded.
func (l *Ledger) Release(ctx context.Context, b *count.Batch) (rows int, err error) {
	err = l.store.scan(ctx, key(waitingKind), key(waitingKind, score.Hour(b.Cutoff)), func(key, value []byte) error {
		n, err := b.Resume(value)
		rows, l.released = rows+n, append(l.released, slices.Clone(key))
		return err
	})
	if err != nil {
		return 0, l.damaged(err)
	}
	return rows, nil
}

func (l *Ledger) commit(ctx context.Context, c *change) error {
	if err := l.upgrade(); err != nil {
		return l.unwritable(err)
	}
	l.State.Commit++
	state, err := json.Marshal(&l.State)
	if err == nil {
		c.set(string(key(stateKind)), state)
		err = l.store.commit(ctx, c)
	}
	if err != nil {
		return l.unwritable(err)
	}
	return nil
}

// StepSize is about the most events that are folded in one commit, which bounds a
// fold's memory. It is a variable for the sake of tests.
var StepSize = 150_000

// Fold commits a batch together with the State, and clears the batch.
//
// A large batch is folded in steps. The first commit stores the later steps'
// events as rows that wait, so a run that is killed between two loses nothing.
func (l *Ledger) Fold(ctx context.Context, b *count.Batch, families count.Families) error {
	// Each step reads the hashes of all records, so a large ledger takes larger steps.
	size := StepSize
	for _, segment := range l.State.Segments {
		size += segment.Records / 500
	}
	stepCount := 1 + b.Log.Len()/size
	parts := b.Log.Close()
	steps := [][]byte{nil}
	if len(parts) > 0 {
		steps = nil
		for step := range slices.Chunk(parts, (len(parts)+stepCount-1)/stepCount) {
			steps = append(steps, slices.Concat(step...))
			clear(step)
		}
	}

	c, first := newChange(), l.State.Commit+1
	stepKey := func(i int) string { return string(key(waitingKind, 0, first, int64(i))) }
	for _, k := range l.released {
		c.set(string(k), nil)
	}
	for hour, events := range b.Waiting {
		c.set(string(key(waitingKind, hour, first)), events)
	}
	for i := 1; i < len(steps); i++ {
		c.set(stepKey(i), steps[i])
	}
	l.released = nil
	l.State.Merge(b.Times)
	for i := range steps {
		if i > 0 {
			c = newChange()
			c.set(stepKey(i), nil)
		}
		f := l.newFold(c, families)
		if err := f.add(steps[i]); err != nil {
			return err
		}
		steps[i] = nil
		if err := f.run(ctx, b); err != nil {
			return err
		}
	}
	return nil
}
