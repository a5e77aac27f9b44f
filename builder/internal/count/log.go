package count

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/salesrank/salesrank/builder/internal/records"
)

// A Log holds events, split by a hash of their orders. The zero value is empty.
type Log struct {
	parts  records.Partitions
	writer *records.Writer
	events int
}

// Add copies an event.
func (l *Log) Add(e *Event) {
	if l.writer == nil {
		l.writer = l.parts.NewWriter()
	}
	l.events++
	_ = l.writer.Add(xxhash.Sum64String(e.Order), e.Append(l.writer.Buffer())) // it stays in memory
}

// Len returns how many events have been added.
func (l *Log) Len() int { return l.events }

// Close empties the log, and returns its parts. Each holds the encoded events of
// whole orders.
func (l *Log) Close() (parts [][]byte) {
	if l.writer != nil {
		_ = l.writer.Flush()
	}
	for i := range records.Count {
		if part := l.parts.Take(nil, i); len(part) > 0 {
			parts = append(parts, part)
		}
	}
	*l = Log{}
	return parts
}

// ByOrder yields the events of each order, in a slice that it reuses.
func ByOrder(events []Event) iter.Seq[[]Event] {
	type place struct {
		order string
		index int
	}
	places := make([]place, len(events))
	for i := range events {
		places[i] = place{events[i].Order, i}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(strings.Compare(a.order, b.order), a.index-b.index) })
	return func(yield func([]Event) bool) {
		var order []Event
		for same := range runs(places, func(a, b place) bool { return a.order == b.order }) {
			order = order[:0]
			for _, p := range same {
				order = append(order, events[p.index])
			}
			if !yield(order) {
				return
			}
		}
	}
}
