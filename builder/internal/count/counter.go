package count

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/score"
)

// A Counter turns a job's rows into tallies and holds them: in [Memory] for a
// run from scratch, or in a ledger. Both give the same tallies.
type Counter interface {
	// Count reads the job's sources and settles their rows.
	Count(ctx context.Context, job *Job) error

	// Tallies calls use with the changes to a day's units that came after a
	// commit. After commit 0 comes everything.
	Tallies(ctx context.Context, day, after int64, use func(*Tally)) error
	// Titles calls use with the titles on a day's sales.
	Titles(ctx context.Context, day int64, use func(Title)) error
	// Totals returns each product's sums over the window.
	Totals(ctx context.Context, rules score.Rules, asOf time.Time) (*Totals, error)
	// WriteCounts writes a file of counted units up to an hour, whole or not at
	// all. It tells fill what earlier files hold.
	WriteCounts(ctx context.Context, path string, hour int64, fill func(w io.Writer, earlier Written) error) error

	// Finish ends a job whose result has been written.
	Finish(ctx context.Context, job *Job) error
	Close() error
}

// Written says what files of counted units hold: the commits up to this one,
// which reach up to this hour.
type Written struct {
	Commit int64 `json:"commit"`
	Hour   int64 `json:"hour"`
}

// A Job is what one run asks of a Counter.
type Job struct {
	Feed  *orders.Feed
	Batch Batch
	Rules score.Rules
	// AsOf is a whole hour. If it is zero, Count sets it to the first one after
	// the newest row, but not later than now.
	AsOf time.Time
	// Stage is told when a stage begins.
	Stage func(name string)

	// Count sets these.
	Newest   int64 // the time of the newest row, in this run or an earlier one
	Released int   // rows that had waited in a ledger
}

// Cutoff returns the time from which rows wait for a later run.
func (j *Job) Cutoff() time.Time { return time.Unix(j.Batch.Cutoff, 0).UTC() }

// SetNewest gives the job the time of its newest row, and so its as-of time.
func (j *Job) SetNewest(newest int64) error {
	if j.Newest = newest; newest == 0 {
		return errors.New("there are no order rows in the input")
	}
	if j.AsOf.IsZero() {
		j.AsOf = score.Start(min(score.Hour(newest)+1, score.Hour(j.Batch.Cutoff)))
	}
	return nil
}

// Memory is the Counter of a run from scratch. It leaves the tallies in the job's batch.
type Memory struct {
	BuyerCap int64
	batch    *Batch
}

func (m *Memory) Count(ctx context.Context, job *Job) error {
	m.batch, job.Feed.Positions, job.Feed.Checkpoint = &job.Batch, new(orders.Positions), ctx.Err
	if err := job.Feed.Read(ctx); err != nil {
		return err
	}
	job.Stage("counting")
	if err := m.batch.Log.Settle(ctx, m.BuyerCap, &m.batch.Account, m.batch.Tally); err != nil {
		return err
	}
	return job.SetNewest(m.batch.Newest)
}

func (m *Memory) Tallies(ctx context.Context, day, _ int64, use func(*Tally)) error {
	return errors.Join(m.batch.Tallies.Read(day, use), ctx.Err())
}

func (m *Memory) Titles(_ context.Context, day int64, use func(Title)) (err error) {
	for _, page := range m.batch.Titles.Pages(day) {
		err = errors.Join(err, ReadTitles(day, page, use))
	}
	return err
}

func (m *Memory) Totals(ctx context.Context, rules score.Rules, asOf time.Time) (*Totals, error) {
	totals := new(Totals)
	_, err := totals.AddWindow(ctx, score.NewScale(rules, asOf), m.batch.Tallies.Read)
	return totals, err
}

func (*Memory) WriteCounts(_ context.Context, path string, _ int64, fill func(io.Writer, Written) error) error {
	return disk.Write(path, 0o644, func(w io.Writer) error { return fill(w, Written{}) })
}

func (*Memory) Finish(context.Context, *Job) error { return nil }
func (*Memory) Close() error                       { return nil }
