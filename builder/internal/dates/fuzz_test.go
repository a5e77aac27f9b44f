package dates_test

import (
	"errors"
	"testing"
	"time"

	"github.com/salesrank/salesrank/builder/internal/dates"
)

// FuzzDates checks that a time is in range, that the order of day and month
// matters only where the parser asks for it, and that RFC 3339 means what it
// does to the standard library.
func FuzzDates(f *testing.F) {
	for _, seed := range []string{
		"2026-12-25T21:05:09.5+01:00", "2026-12-25 21:05:09", "1/2/26 9:05 p.m.", "Fri Dec 25 13:05:09 PST 2026", "25. März 2026 um 21:05 Uhr",
		"1798232709123", "46381.875", "20261225T210509Z", "Fri Dec 25 2026 22:05:09 GMT+0100 (CET)",
	} {
		f.Add(seed, "21:00")
	}
	f.Fuzz(func(t *testing.T, text, clock string) {
		plain, plainErr := dates.Parser{}.Parse([]byte(text))
		if standard, err := time.Parse(time.RFC3339, text); err == nil && plainErr == nil && plain != standard.Unix() {
			t.Fatalf("got %d, and package time %d", plain, standard.Unix())
		}
		proven := dates.Evidence([]byte(text))
		if proven != dates.Undecided && !errors.Is(plainErr, dates.ErrNeedsOrder) {
			t.Fatalf("it proves %s, but needs no order: %v", proven, plainErr)
		}
		for _, order := range []dates.Order{dates.DayFirst, dates.MonthFirst} {
			p := dates.Parser{Order: order}
			got, err := p.Parse([]byte(text))
			if plainErr == nil && (err != nil || got != plain) {
				t.Fatalf("%d with no order, but as %s %d, %v", plain, order, got, err)
			}
			if err == nil && proven != dates.Undecided && proven != order {
				t.Fatalf("it proves %s, but reads as %s too", proven, order)
			}
			p.Zone = time.FixedZone("", -9000)
			if got, err := p.ParseSplit([]byte(text), []byte(clock)); err == nil && (got < 0 || time.Unix(got, 0).UTC().Year() > 2199) {
				t.Fatalf("%d is out of range", got)
			}
		}
	})
}
