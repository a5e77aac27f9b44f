// Package score turns units sold into exact integer keys by forward decay.
//
// A sale's weight grows with its hour instead of shrinking with its age, so a
// key never has to be updated as time passes, a refund takes off exactly what
// the sale put on, and every engine that adds integers agrees on the order.
package score

import (
	"fmt"
	"time"
)

// A Measure says what orders a list.
type Measure string

// The measures.
const (
	Decay  Measure = "decay"  // by key, then units
	Window Measure = "window" // by units, then key
)

// Limits that keep a key within 128 bits, and within SQL's DECIMAL(38,0).
const (
	MaxHalfLives = 60      // in one window
	MaxUnits     = 1 << 32 // of one product in one window
)

// Limits that keep the table of weights small.
const (
	MaxWindow   = 3660           // days
	MaxHalfLife = MaxWindow * 24 // hours
)

// Rules say how counted units become ranks.
type Rules struct {
	Measure  Measure
	HalfLife int   // hours
	Window   int   // days
	MinUnits int64 // in the window, for a product to be ranked
}

// Default holds the rules that apply unless a flag changes them.
var Default = Rules{Measure: Decay, HalfLife: 24, Window: 30, MinUnits: 1}

// Check reports the first rule that is out of range, by its flag.
func (r Rules) Check() error {
	switch {
	case r.Measure != Decay && r.Measure != Window:
		return fmt.Errorf("--measure is %q; use %s or %s", r.Measure, Decay, Window)
	case r.Window < 1 || r.Window > MaxWindow:
		return fmt.Errorf("--window is %dd; use 1d to %dd", r.Window, MaxWindow)
	case r.HalfLife < 1 || r.HalfLife > MaxHalfLife:
		return fmt.Errorf("--half-life is %dh; use 1h to %dh", r.HalfLife, MaxHalfLife)
	case r.Window*24 > MaxHalfLives*r.HalfLife:
		return fmt.Errorf("a window of %dd is more than %d half-lives of %dh; use --half-life %dh or longer, or a shorter --window",
			r.Window, MaxHalfLives, r.HalfLife, (r.Window*24+MaxHalfLives-1)/MaxHalfLives)
	case r.MinUnits < 0:
		return fmt.Errorf("--min-units is %d; it cannot be negative", r.MinUnits)
	}
	return nil
}

// String returns the rules as a rankfile's header states them.
func (r Rules) String() string {
	s := fmt.Sprintf("measure=%s half-life=%dh window=%dd", r.Measure, r.HalfLife, r.Window)
	if r.MinUnits != 1 {
		s += fmt.Sprintf(" min-units=%d", r.MinUnits)
	}
	return s
}

// Hour returns the hour that holds a time in seconds. Both count from 1970.
func Hour(seconds int64) int64 { return floorDiv(seconds, 3600) }

// Day returns the UTC day that holds an hour. Both count from 1970.
func Day(hour int64) int64 { return floorDiv(hour, 24) }

// Start returns the time at which an hour begins.
func Start(hour int64) time.Time { return time.Unix(hour*3600, 0).UTC() }

// FirstHour returns the first hour of the window of a ranking as of asOf.
func (r Rules) FirstHour(asOf time.Time) int64 {
	return (Day(Hour(asOf.Unix())-1) - int64(r.Window) + 1) * 24
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
