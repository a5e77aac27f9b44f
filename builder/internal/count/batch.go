package count

import (
	"bytes"
	"strconv"

	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/score"
)

// A Batch gathers rows, and sets aside those that need no settling.
type Batch struct {
	// Cutoff is the time, in seconds, from which rows wait for a later run, and Now
	// the time after which a row is in the future.
	Cutoff, Now int64
	// Excluded reports whether a product is to be left out. Its rows are settled
	// like any others, so that a ledger can take it back.
	Excluded func(product []byte) bool
	// HashBuyer, if set, gives what is kept in place of a buyer's id.
	HashBuyer func(buyer []byte) string
	// KeepTitles asks for Titles to be filled.
	KeepTitles bool

	Log     Log
	Tallies Tallies
	Titles  Titles
	Waiting map[int64][]byte // by hour: events for [Batch.Resume]
	Account Account

	Times
	Future int64 // rows dated after Now

	waiting int
}

// Times holds the times of the newest rows. Each is 0 while there is none.
type Times struct {
	Newest int64 `json:"newest"`
	// NewestTaken is of the rows that did not wait, and NewestPast of those that
	// were not in the future when they were read.
	NewestTaken int64 `json:"newest_taken"`
	NewestPast  int64 `json:"newest_past,omitempty"`
}

// Merge takes the later of each.
func (t *Times) Merge(x Times) {
	*t = Times{max(t.Newest, x.Newest), max(t.NewestTaken, x.NewestTaken), max(t.NewestPast, x.NewestPast)}
}

// Add takes a row from the numbered source.
func (b *Batch) Add(source int64, row *orders.Row) {
	if b.Newest = max(b.Newest, row.Time); row.Time <= b.Now {
		b.NewestPast = max(b.NewestPast, row.Time)
	} else {
		b.Future++
	}
	if b.KeepTitles && len(row.Title) > 0 && row.Kind == orders.Sale && row.Quantity > 0 && row.Time > 0 {
		b.Titles.Add(Title{row.Product, row.Title, row.Hour})
	}
	switch {
	case row.Kind == orders.Unpaid && (row.Counted() || row.Browsing):
		b.Account.enter(Unpaid, row.Hour, 1)
	case !row.Counted():
		e := b.event(source, row)
		b.addEvent(&e)
	case row.Kind == orders.Retraction && row.Quantity >= 0:
		b.Account.enter(Unmatched, row.Hour, 1)
	default:
		b.addCounted(max(row.Time, row.Hour*3600), &Tally{row.Product, row.Category, row.Hour, Amounts{Units: row.Quantity}})
	}
}

// Replace drops what a ledger of format 1 made of a row that has been added, if it
// knew the row's order or product by another name.
func (b *Batch) Replace(row *orders.Row) {
	former := row.Former
	order := b.orderID(former.Order, former.Buyer, row.Time)
	if !row.Counted() && (order != b.orderID(row.Order, row.Buyer, row.Time) || !bytes.Equal(former.Product, row.Product)) {
		b.addEvent(&Event{Order: order, Product: string(former.Product), Time: row.Time, Quantity: row.Quantity, Flags: Current | Replaces | Unlined})
	}
}

// Drop accounts for a row that has been counted before.
func (b *Batch) Drop(row *orders.Row) { b.Account.enter(Duplicate, row.Hour, 1) }

func (b *Batch) event(source int64, row *orders.Row) Event {
	e := Event{
		Order: b.orderID(row.Order, row.Buyer, row.Time), Store: string(row.Store), Product: string(row.Product), Line: string(row.Line),
		Buyer: b.buyerID(row.Buyer), State: row.State, Category: string(row.Category), Source: source, Flags: Current,
		Time: row.Time, Version: row.Version, Quantity: row.Quantity, Refunded: row.Refunded, Origin: row.SoldAt,
	}
	set := func(flag Flags, on bool) {
		if on {
			e.Flags |= flag
		}
	}
	set(Retracts, row.Kind == orders.Retraction)
	set(NotPaid, row.Kind == orders.Unpaid)
	set(Unlined, e.Line == "")
	set(IsHeader, row.Header)
	set(Implied, row.Implied)
	if row.All {
		e.Quantity = All
	}
	if e.Time == 0 {
		e.Origin = min(b.Cutoff, b.Now)
	}
	if b.Excluded(row.Product) {
		b.Account.enter(Excluded, row.Hour, 1)
	} else {
		e.Flags |= Fresh
	}
	return e
}

func (b *Batch) buyerID(buyer []byte) string {
	if len(buyer) > 0 && b.HashBuyer != nil {
		return b.HashBuyer(buyer)
	}
	return string(buyer)
}

// orderID lets the buyer and the time stand for an order that has no id. The zero
// byte keeps that apart from, and before, any real one.
func (b *Batch) orderID(order, buyer []byte, time int64) string {
	if len(order) > 0 {
		return string(order)
	}
	return "\x00" + b.buyerID(buyer) + "\x00" + strconv.FormatInt(time, 10)
}

func (b *Batch) addEvent(e *Event) {
	if e.Time >= b.Cutoff {
		b.wait(e)
		return
	}
	b.NewestTaken = max(b.NewestTaken, e.Time)
	b.Log.Add(e)
}

// addCounted takes counted units, which count from the time due.
func (b *Batch) addCounted(due int64, t *Tally) {
	if due >= b.Cutoff {
		b.wait(&Event{Product: string(t.Product), Category: string(t.Category), Time: due, Quantity: t.Units, Hour: t.Hour, Flags: Fresh})
		return
	}
	fate := Counted
	if b.Excluded(t.Product) {
		fate = Excluded
	}
	b.NewestTaken = max(b.NewestTaken, due)
	b.Account.enter(fate, t.Hour, 1)
	b.Tally(t)
}

func (b *Batch) wait(e *Event) {
	if b.Waiting == nil {
		b.Waiting = make(map[int64][]byte)
	}
	hour := score.Hour(e.Time)
	if e.Is(Fresh) {
		b.Account.enter(Waiting, hour, 1)
	}
	b.Waiting[hour] = e.Append(b.Waiting[hour])
	b.waiting++
}

// Resume takes the events that waited in an earlier batch, and returns how many
// have a fate to report.
func (b *Batch) Resume(waiting []byte) (fresh int, err error) {
	events, err := DecodeEvents(nil, waiting)
	for i := 0; i < len(events) && err == nil; i++ {
		e := &events[i]
		if e.Is(Fresh) || e.Order == "" {
			fresh++
		}
		if e.Order != "" {
			b.addEvent(e)
		} else {
			b.addCounted(e.Time, &Tally{[]byte(e.Product), []byte(e.Category), e.Hour, Amounts{Units: e.Quantity}})
		}
	}
	return fresh, err
}

// Tally adds a tally to the batch's tallies and its account.
func (b *Batch) Tally(t *Tally) {
	if !b.Excluded(t.Product) {
		b.Account.at(t.Hour).amounts.Add(t.Amounts)
	}
	b.Tallies.Add(t)
}

// Size says how much memory the batch holds, in events. Counted units need far
// less than an event, and count by their bytes.
func (b *Batch) Size() int { return b.Log.Len() + b.waiting + b.Tallies.bytes/256 }

// Clear drops the rows of a batch that has been stored, but not their account.
func (b *Batch) Clear() {
	b.Log, b.Tallies, b.Titles, b.Waiting, b.waiting = Log{}, Tallies{}, Titles{}, nil, 0
}
