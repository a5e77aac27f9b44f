// Package count turns order rows into the units that count: it drops rows
// delivered twice, takes refunds off their purchases, caps each buyer, and adds
// up what is left for each product.
//
// Rows are gathered in a [Batch]. Its [Log] of events is settled by the rules
// into [Tallies], and those of a window are summed in [Totals]. A run from
// scratch settles all events once. A ledger settles the events that new ones
// touch, without and with the new ones, and keeps the difference.
package count

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/salesrank/salesrank/builder/internal/records"
)

// All is the quantity of a retraction that names none.
const All = 1 << 61

// An Event is a sale or a retraction, as one row delivered it.
type Event struct {
	Order    string // empty only in counted units that wait for a later run
	Product  string // empty in the retraction of a whole order
	Line     string // if empty, the row's place among equal rows of its source
	Buyer    string
	State    string
	Category string // paths or ids, separated by "|"
	Time     int64  // seconds since 1970
	Quantity int64

	Source int64 // the number of the file or topic
	Row    int64 // for messages: the line or offset in it

	Retraction bool
	Fresh      bool // not settled by an earlier run, so its fate is to be reported
}

const (
	retractionFlag = 1 << iota
	freshFlag
)

// Append appends e's encoding to dst.
func (e *Event) Append(dst []byte) []byte {
	for _, t := range [...]string{e.Order, e.Product, e.Line, e.Buyer, e.State, e.Category} {
		dst = records.AppendText(dst, t)
	}
	for _, n := range [...]int64{e.Time, e.Quantity, e.Source, e.Row} {
		dst = binary.AppendVarint(dst, n)
	}
	var flags byte
	if e.Retraction {
		flags |= retractionFlag
	}
	if e.Fresh {
		flags |= freshFlag
	}
	return append(dst, flags)
}

// DecodeEvents appends to dst the events that [Event.Append] wrote. They do not
// point into data.
func DecodeEvents(dst []Event, data []byte) ([]Event, error) {
	c := records.Cursor[string]{Rest: string(data)}
	for c.More() {
		e := Event{
			Order: c.Text(), Product: c.Text(), Line: c.Text(), Buyer: c.Text(), State: c.Text(), Category: c.Text(),
			Time: c.Int(), Quantity: c.Int(), Source: c.Int(), Row: c.Int(),
		}
		flags := c.Uint()
		e.Retraction, e.Fresh = flags&retractionFlag != 0, flags&freshFlag != 0
		dst = append(dst, e)
	}
	return dst, c.Err
}

func (e *Event) sells() bool { return !e.Retraction && e.Quantity > 0 }

// compareRows orders events by all that makes two rows equal but their lines.
func compareRows(a, b *Event) int {
	if c := strings.Compare(a.Product, b.Product); c != 0 {
		return c
	}
	if c := strings.Compare(a.Order, b.Order); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.Time, b.Time), strings.Compare(a.State, b.State), cmp.Compare(a.Quantity, b.Quantity))
}

// equalRows sorts events, and yields each set of those that are equal but for
// their lines, in the order given.
func equalRows(events []Event) iter.Seq[[]*Event] {
	order := make([]int, len(events))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compareRows(&events[a], &events[b]), a-b) })
	rows := make([]*Event, len(events))
	for i, n := range order {
		rows[i] = &events[n]
	}
	return runs(rows, func(a, b *Event) bool { return compareRows(a, b) == 0 })
}

// numberLines gives a line to those of some equal rows that have none, if their
// source is chosen: the nth from one source is line n.
func numberLines(equal []*Event, chosen func(source int64) bool) {
	seen := make(map[int64]int)
	for _, e := range equal {
		if e.Line == "" && chosen(e.Source) {
			seen[e.Source]++
			e.Line = strconv.Itoa(seen[e.Source])
		}
	}
}

// Compact returns what has to be remembered of one order's events, given in
// order of arrival, for later runs to settle them the same. A row delivered
// again is dropped, unless it has no line and its source may yet grow: the
// source's next such row must then be able to count it.
func Compact(events []Event, mayGrow func(source int64) bool) []Event {
	kept := make([]Event, 0, len(events))
	for equal := range equalRows(events) {
		numberLines(equal, func(source int64) bool { return !mayGrow(source) })
		seen := make(map[[3]string]bool)
		for _, e := range equal {
			if delivery := [3]string{e.Line, e.Buyer, e.Category}; e.Line == "" || !seen[delivery] {
				seen[delivery] = true
				e.Fresh = false
				kept = append(kept, *e)
			}
		}
	}
	return kept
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
