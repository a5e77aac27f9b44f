package publisher

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestHourlyKeepsToTheClockThroughFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // starts at midnight
		time.Sleep(30 * time.Minute)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var runs []string
		eachHour(ctx, 2*time.Minute, time.Minute, func(hour time.Time) error {
			now := time.Now().UTC().Format("15:04")
			runs = append(runs, hour.Format("15")+" at "+now)
			switch now {
			case "01:02":
				return errors.New("the store is down")
			case "02:02":
				return &Refusal{}
			case "03:02":
				time.Sleep(150 * time.Minute)
			case "06:02":
				stop()
			}
			return nil
		})
		want := []string{"00 at 00:30", "01 at 01:02", "01 at 01:12", "02 at 02:02", "03 at 03:02", "05 at 05:32", "06 at 06:02"}
		if !slices.Equal(runs, want) {
			t.Fatalf("ran %q, want %q", runs, want)
		}
	})
}
