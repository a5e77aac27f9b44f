// Package count turns order rows into the units that count, by the rules of
// docs/ranking.md, and adds them up for each product.
//
// Rows are gathered in a [Batch]. A [Settlement] applies the rules to its events
// in two steps: within each order, and then among each buyer's purchases. That
// gives [Tallies], and those of a window are summed in [Totals].
//
// A run from scratch settles all events once. A ledger settles the events that new
// ones touch, without and with the new ones, and keeps the difference.
package count

import (
	"encoding/binary"
	"iter"

	"github.com/salesrank/salesrank/builder/internal/records"
)

// All is the quantity of a retraction that names none.
const All = 1 << 61

// An Event is what one row says of an order.
type Event struct {
	Order   string // empty only in counted units that wait for a later run
	Store   string
	Product string // empty in an order's header, and in the retraction of a whole order
	// Family is the parent with which the product shares a buyer's cap, if it has one.
	Family string
	// Line is the line's id. In an Unlined event it is the row's number among its
	// equals, and is empty until its source can gain no more of them.
	Line     string
	Buyer    string
	State    string
	Category string // paths or ids, separated by "|"

	Time     int64 // seconds since 1970; 0 in a line that takes its header's
	Version  int64 // higher is newer
	Quantity int64
	Refunded int64
	// Origin is the time of an Implied event's sale. In an event with no Time, it
	// is when the row was read, so that a ledger knows how long to keep it.
	Origin int64
	Source int64 // the number of the file, topic or query
	Hour   int64 // where counted units land
	Flags
}

// Flags say what sort of event one is. A ledger stores them.
type Flags uint16

const (
	Retracts Flags = 1 << iota // its state is a retraction
	Fresh                      // no earlier run has settled it, so its fate is to be reported
	Current                    // it was not written by a ledger of format 1
	Unlined                    // its row has no line id
	NotPaid                    // its state is unpaid
	IsHeader                   // it comes from a table of order headers
	Implied                    // it is the retraction that a time of cancellation stands for
	Replaces                   // it only takes the place of format 1's events of its product and time
	extended                   // in the encoding only: the fields that format 1 lacks follow
)

// Is reports whether any of some flags is set.
func (f Flags) Is(any Flags) bool { return f&any != 0 }

// Append appends e's encoding to dst.
func (e *Event) Append(dst []byte) []byte {
	for _, t := range [...]string{e.Order, e.Product, e.Line, e.Buyer, e.State, e.Category} {
		dst = records.AppendText(dst, t)
	}
	for _, n := range [...]int64{e.Time, e.Quantity, e.Source, e.Hour} {
		dst = binary.AppendVarint(dst, n)
	}
	if e.Store == "" && e.Family == "" && e.Version|e.Refunded|e.Origin == 0 {
		return binary.AppendUvarint(dst, uint64(e.Flags))
	}
	dst = binary.AppendUvarint(dst, uint64(e.Flags|extended))
	dst = records.AppendText(records.AppendText(dst, e.Store), e.Family)
	return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, e.Version), e.Refunded), e.Origin)
}

// DecodeEvents appends to dst the events that [Event.Append] wrote. They do not
// point into data.
func DecodeEvents(dst []Event, data []byte) ([]Event, error) {
	for c := (records.Cursor[string]{Rest: string(data)}); c.More(); {
		dst = append(dst, Event{})
		if dst[len(dst)-1].read(&c); c.Err != nil {
			return dst[:len(dst)-1], c.Err
		}
	}
	return dst, nil
}

// EachEvent is DecodeEvents for one event at a time.
func EachEvent(data []byte, use func(*Event)) error {
	var e Event
	for c := (records.Cursor[string]{Rest: string(data)}); c.More(); use(&e) {
		if e.read(&c); c.Err != nil {
			return c.Err
		}
	}
	return nil
}

func (e *Event) read(c *records.Cursor[string]) {
	*e = Event{
		Order: c.Text(), Product: c.Text(), Line: c.Text(), Buyer: c.Text(), State: c.Text(), Category: c.Text(),
		Time: c.Int(), Quantity: c.Int(), Source: c.Int(), Hour: c.Int(), Flags: Flags(c.Uint()),
	}
	if e.Is(extended) {
		e.Store, e.Family, e.Version, e.Refunded, e.Origin = c.Text(), c.Text(), c.Int(), c.Int(), c.Int()
		e.Flags &^= extended
	}
	if !e.Is(Current) {
		e.Flags |= Unlined // format 1 did not tell a line's id from a row's number
	}
}

func (e *Event) negative() bool { return e.Quantity < 0 }

// placed returns the time of the row that the event came from.
func (e *Event) placed() int64 {
	if e.Is(Implied) {
		return e.Origin
	}
	return e.Time
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// runs yields the stretches of items in which each is the same as the first.
func runs[T any](items []T, same func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for start, end := 0, 1; start < len(items); start, end = end, end+1 {
			for end < len(items) && same(items[start], items[end]) {
				end++
			}
			if !yield(items[start:end]) {
				return
			}
		}
	}
}
