package count

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/parallel"
	"github.com/salesrank/salesrank/internal/score"
)

// DefaultBuyerCap is the most units that count for one buyer, product and day,
// unless a flag changes it.
const DefaultBuyerCap = 10

// Rules are the choices that the counting rules leave to a shop.
type Rules struct {
	BuyerCap int64 // 0 for no cap
	// WholeOrders says that each version of an order lists all of its lines.
	WholeOrders bool
}

// A Settlement applies the rules. Its Settlers are given orders, and Finish then
// takes what they bought.
type Settlement struct {
	rules     Rules
	settlers  []Settler
	purchases records.Partitions // by a hash of the buyer
}

// A Settler settles orders on one goroutine.
type Settler struct {
	rules     Rules
	account   Account
	purchases *records.Writer

	storage []delivery
	rows    []*delivery // of the order at hand
	scratch []*delivery
}

// NewSettlement returns a Settlement with a Settler for each core.
func NewSettlement(rules Rules) *Settlement {
	s := &Settlement{rules: rules, settlers: make([]Settler, runtime.GOMAXPROCS(0))}
	for i := range s.settlers {
		s.settlers[i] = Settler{rules: rules, purchases: s.purchases.NewWriter()}
	}
	return s
}

// Settler returns the Settler of a worker, numbered from 0.
func (s *Settlement) Settler(worker int) *Settler { return &s.settlers[worker] }

// A delivery is an event that is being settled. Its fate is Counted until a rule
// finds another.
type delivery struct {
	Event
	stored *Event // as it was given
	units  int64  // that it sells or takes back
	fate   Fate
	keep   bool // a later run needs it
}

// Settle applies the rules to all the events that have one order id.
func (s *Settler) Settle(events []Event) {
	s.storage, s.rows = slices.Grow(s.storage[:0], len(events)), s.rows[:0]
	for i := range events {
		e := &events[i]
		s.storage = append(s.storage, delivery{Event: *e, stored: e, units: max(e.Quantity, -e.Quantity), keep: true})
		s.rows = append(s.rows, &s.storage[i])
	}
	migrate(s.rows)
	shareStore(s.rows)
	slices.SortStableFunc(s.rows, compareRows)
	for order := range runs(s.rows, func(a, b *delivery) bool { return a.Store == b.Store }) {
		dropRepeats(order)
		s.dropOldVersions(order)
		s.scratch = s.scratch[:0]
		for _, d := range order {
			if d.fate == Counted {
				s.scratch = append(s.scratch, d)
			}
		}
		s.makePurchases(joinHeaders(s.scratch))
	}
	for _, d := range s.rows {
		if d.Is(Fresh) && d.fate != Counted { // the buyer's other purchases decide the rest
			s.account.enter(d.fate, score.Hour(d.Time), 1)
		}
	}
}

// AppendKept appends what has to be remembered of the order that was last settled,
// for a later run to settle it the same. A row with no line id is kept unnumbered
// while its source is growing, since the source's next such row must count on from it.
func (s *Settler) AppendKept(dst []Event, growing map[int64]bool) []Event {
	for _, d := range s.rows {
		e := *d.stored
		if !e.Is(Current) {
			e.Store = d.Store
		}
		e.Flags &^= Fresh
		waits := e.Line == "" && d.fate != Superseded && growing[e.Source]
		if !waits {
			e.Line = d.Line
		}
		if (d.keep || waits) && !e.Is(Replaces) {
			dst = append(dst, e)
		}
	}
	return dst
}

// Finish applies the rules about buyers, on every core. It calls emit, one call
// at a time, with a tally for each purchase, and enters the fate of each fresh
// event in account.
func (s *Settlement) Finish(ctx context.Context, account *Account, emit func(t *Tally, buyer string)) error {
	for i := range s.settlers {
		_ = s.settlers[i].purchases.Flush() // they stay in memory
		account.add(&s.settlers[i].account)
	}
	type room struct {
		data      []byte
		purchases []purchase
		sorted    []*purchase
	}
	var emitting sync.Mutex
	var tally Tally
	rooms := make([]room, len(s.settlers))
	return parallel.Each(ctx, len(rooms), records.Count, func(worker, part int) error {
		r := &rooms[worker]
		r.data = s.purchases.Take(r.data[:0], part)
		r.purchases, r.sorted = decodePurchases(r.purchases[:0], r.data), r.sorted[:0]
		for i := range r.purchases {
			r.sorted = append(r.sorted, &r.purchases[i])
		}
		settleBuyers(r.sorted, s.rules.BuyerCap)

		emitting.Lock()
		defer emitting.Unlock()
		for _, p := range r.sorted {
			if p.freshRows > 0 {
				account.enter(p.fate(), score.Hour(p.time), p.freshRows)
			}
			if !p.isNote() {
				tally = Tally{
					Product: append(tally.Product[:0], p.product...), Category: append(tally.Category[:0], p.category...), Hour: score.Hour(p.time),
					Amounts: Amounts{Units: p.counted, Retracted: p.sold - p.kept, Capped: p.kept - p.counted},
				}
				emit(&tally, p.buyer)
			}
		}
		return nil
	})
}
