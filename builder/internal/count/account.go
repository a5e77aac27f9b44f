package count

import "github.com/salesrank/salesrank/internal/score"

// A Fate is what became of a row. Each row has exactly one.
type Fate int

// The fates.
const (
	Counted    Fate = iota // a sale of which some units count, or counted units
	Retracted              // a sale that was wholly taken back
	Capped                 // a sale of which nothing is left under the buyer's cap
	Outside                // any of those three, before the window
	Retraction             // took units off a purchase
	Unmatched              // a retraction or credit note with no purchase to take from
	Duplicate              // delivered before
	Superseded             // replaced by a newer version
	Header                 // an order's header, which is no sale itself
	Unjoined               // a line with no time, whose header has not been seen
	Restated               // another state of a purchase: paid, then shipped
	Unpaid
	Empty // a sale of no units
	Excluded
	Waiting // at or after the as-of time
	fates
)

// Rows holds a number of rows for each fate.
type Rows [fates]int64

// An Account says what became of rows and their units. It keeps days apart,
// since the window may be known only once the last row has been read. The zero
// value is empty.
type Account struct {
	// Disputed counts orders on which exports disagree with nothing to say which is
	// newer, and Lacking those of which a newer version lacks a line.
	Disputed, Lacking int64

	days   map[int64]*dayAccount
	recent *dayAccount
}

type dayAccount struct {
	day     int64
	rows    Rows
	amounts Amounts
}

func (a *Account) at(hour int64) *dayAccount {
	day := score.Day(hour)
	if a.recent == nil || a.recent.day != day {
		if a.days == nil {
			a.days = make(map[int64]*dayAccount)
		}
		if a.days[day] == nil {
			a.days[day] = &dayAccount{day: day}
		}
		a.recent = a.days[day]
	}
	return a.recent
}

func (a *Account) enter(fate Fate, hour, rows int64) { a.at(hour).rows[fate] += rows }

func (a *Account) doubt(disputed, lacking bool) {
	if disputed {
		a.Disputed++
	}
	if lacking {
		a.Lacking++
	}
}

// add takes in a Settler's account, which has no units.
func (a *Account) add(x *Account) {
	a.Disputed, a.Lacking = a.Disputed+x.Disputed, a.Lacking+x.Lacking
	for day, from := range x.days {
		for fate, n := range from.rows {
			a.enter(Fate(fate), day*24, n)
		}
	}
}

// Close returns the rows of each fate, and the units in the window, which
// begins with firstHour.
func (a *Account) Close(firstHour int64) (rows Rows, amounts Amounts) {
	for _, day := range a.days {
		inside := day.day >= score.Day(firstHour)
		for fate, n := range day.rows {
			if !inside && Fate(fate) < Outside {
				fate = int(Outside)
			}
			rows[fate] += n
		}
		if inside {
			amounts.Add(day.amounts)
		}
	}
	return rows, amounts
}
