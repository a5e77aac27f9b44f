package count

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/parallel"
)

// A Log holds events, split by product: no rule but the retraction of a whole
// order joins two products, so the parts are settled apart. The zero value is
// empty.
type Log struct {
	parts       records.Partitions
	writer      *records.Writer
	wholeOrders []byte
}

// Add copies an event.
func (l *Log) Add(e *Event) {
	if l.writer == nil {
		l.writer = l.parts.NewWriter()
	}
	if e.Product == "" {
		l.wholeOrders = e.Append(l.wholeOrders)
	} else {
		_ = l.writer.Add(xxhash.Sum64String(e.Product), e.Append(l.writer.Buffer()))
	}
}

// Drain empties the log and returns its events. Those of one product are in
// order of arrival.
func (l *Log) Drain() ([]Event, error) {
	l.flush()
	events, err := DecodeEvents(nil, l.wholeOrders)
	for i := 0; i < records.Count && err == nil; i++ {
		events, err = DecodeEvents(events, l.parts.Take(nil, i))
	}
	*l = Log{}
	return events, err
}

// Settle empties the log, applying the rules to its events on every core. It
// calls emit, one call at a time, with a tally for each purchase, and enters
// the fate of each fresh event in account. A buyerCap of 0 is no cap.
func (l *Log) Settle(ctx context.Context, buyerCap int64, account *Account, emit func(*Tally)) error {
	l.flush()
	cancellations, err := DecodeEvents(nil, l.wholeOrders)
	if err != nil {
		return err
	}
	matched := make(map[string]*atomic.Bool, len(cancellations))
	for _, e := range cancellations {
		matched[e.Order] = new(atomic.Bool)
	}
	cancels := func(order string) bool {
		m := matched[order]
		if m != nil {
			m.Store(true)
		}
		return m != nil
	}

	var emitting sync.Mutex
	err = parallel.Each(ctx, runtime.GOMAXPROCS(0), records.Count, func(_, part int) error {
		events, err := DecodeEvents(nil, l.parts.Take(nil, part))
		if err != nil {
			return err
		}
		s := settlement{buyerCap: buyerCap, cancels: cancels}
		rows := distinct(events)
		for product := range runs(rows, func(a, b delivery) bool { return a.Product == b.Product }) {
			if err := s.settle(product); err != nil {
				return err
			}
		}
		emitting.Lock()
		defer emitting.Unlock()
		for i := range s.tallies {
			emit(&s.tallies[i])
		}
		account.enterFresh(rows)
		return nil
	})

	rows := distinct(cancellations)
	for i := range rows {
		switch d := &rows[i]; {
		case d.fate == Duplicate:
		case matched[d.Order].Load():
			d.fate = Retraction
		default:
			d.fate = Unmatched
		}
	}
	account.enterFresh(rows)
	l.wholeOrders = nil
	return err
}

func (l *Log) flush() {
	if l.writer != nil {
		_ = l.writer.Flush()
	}
}
