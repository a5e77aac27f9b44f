package publisher

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
)

// retryAfter is the wait before a failed hour is tried again.
const retryAfter = 10 * time.Minute

// Hourly runs a job as of the present hour, and then of each later one once it is
// delay old, until ctx ends. An hour that fails is logged, and tried again until
// the next is due, unless a gate refused it. Hours that pass during a run are
// skipped, since each version is complete in itself.
//
// It returns an error only for a job that no hour could make right.
func (p *Publisher) Hourly(ctx context.Context, job Job, delay time.Duration) error {
	switch err := job.check(); {
	case err != nil:
		return err
	case delay < 0 || delay >= time.Hour:
		return message.Usagef("--delay %s: it must be from 0 to less than an hour", delay)
	case job.Rank.DryRun:
		return message.Usagef("--dry-run is for one run; leave out --hourly")
	case slices.Contains(job.Orders, table.Stdin):
		return message.Usagef("--hourly cannot read standard input again each hour; name a file or a folder")
	}
	eachHour(ctx, delay, func(hour time.Time) error {
		job.Rank.AsOf = hour
		_, err := p.Run(ctx, job)
		if err != nil && ctx.Err() == nil && p.config.Logger != nil {
			p.config.Logger.Error("the hour was not published; the last list stays", "as_of", hour, "error", err)
		}
		debug.FreeOSMemory() // it has nothing to do for most of an hour
		return err
	})
	return nil
}

func eachHour(ctx context.Context, delay time.Duration, run func(hour time.Time) error) {
	for ctx.Err() == nil {
		hour := time.Now().Add(-delay).UTC().Truncate(time.Hour)
		err := run(hour)
		wake := hour.Add(time.Hour + delay)
		if _, refused := errors.AsType[*Refusal](err); err != nil && !refused && time.Until(wake) > retryAfter {
			wake = time.Now().Add(retryAfter)
		}
		// Timers do not follow a clock that is set, or a machine that sleeps.
		for ctx.Err() == nil && time.Now().Before(wake) {
			select {
			case <-ctx.Done():
			case <-time.After(min(time.Until(wake), time.Minute)):
			}
		}
	}
}
