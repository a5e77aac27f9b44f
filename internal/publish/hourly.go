package publish

import (
	"context"
	"errors"
	"time"
)

// retryAfter is the wait before a failed hour is tried again.
const retryAfter = 10 * time.Minute

// Hourly calls run for the present hour, and then for each later one once it is
// delay old, until ctx ends. An hour that fails is tried again until the next is
// due, unless a gate refused it. Hours that pass during a run are skipped, since
// each version is complete in itself.
func Hourly(ctx context.Context, delay time.Duration, run func(hour time.Time) error) {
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
