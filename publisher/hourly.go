package publisher

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/salesrank/salesrank/internal/clock"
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
	if err := job.checkHourly(delay); err != nil {
		return err
	}
	p.hourly(ctx, job, delay, time.Minute, p.Run)
	return nil
}

func (j *Job) checkHourly(delay time.Duration) error {
	switch err := j.check(); {
	case err != nil:
		return err
	case delay < 0 || delay >= time.Hour:
		return message.Usagef("--delay %s: it must be from 0 to less than an hour", delay)
	case j.Rank.DryRun:
		return message.Usagef("--dry-run is for one run; leave out --hourly and --live")
	case slices.Contains(j.Orders, table.Stdin):
		return message.Usagef("--hourly and --live cannot read standard input again each hour; name a file or a folder")
	}
	return nil
}

func (p *Publisher) hourly(ctx context.Context, job Job, delay, look time.Duration, run func(context.Context, Job) (Result, error)) {
	eachHour(ctx, delay, look, func(hour time.Time) error {
		job.Rank.AsOf = hour
		_, err := run(ctx, job)
		if err != nil && ctx.Err() == nil && p.config.Logger != nil {
			p.config.Logger.Error("the hour was not published; the last list stays", "as_of", hour, "error", err)
		}
		debug.FreeOSMemory() // it has little to do for most of an hour
		return err
	})
}

// eachHour looks at the clock at least once in each period of look.
func eachHour(ctx context.Context, delay, look time.Duration, run func(hour time.Time) error) {
	for ctx.Err() == nil {
		hour := clock.Now(ctx).Add(-delay).UTC().Truncate(time.Hour)
		err := run(hour)
		wake := hour.Add(time.Hour + delay)
		left := func() time.Duration { return wake.Sub(clock.Now(ctx)) }
		if _, refused := errors.AsType[*Refusal](err); err != nil && !refused && left() > retryAfter {
			wake = clock.Now(ctx).Add(retryAfter)
		}
		// Timers do not follow a clock that is set, or a machine that sleeps.
		for ctx.Err() == nil && left() > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(min(left(), look)):
			}
		}
	}
}
