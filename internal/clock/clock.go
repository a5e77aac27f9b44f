// Package clock lets the demo and the tests run a shop on a clock of their own.
package clock

import (
	"context"
	"time"
)

type key struct{}

// With returns a context in which now tells the time.
func With(ctx context.Context, now func() time.Time) context.Context {
	return context.WithValue(ctx, key{}, now)
}

// Now returns the context's time, which is usually the real one.
func Now(ctx context.Context) time.Time {
	if now, ok := ctx.Value(key{}).(func() time.Time); ok {
		return now()
	}
	return time.Now()
}
