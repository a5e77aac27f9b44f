package count

import (
	"strconv"

	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/score"
)

// A Batch gathers rows, and sets aside those that need no settling.
type Batch struct {
	// Cutoff is the time, in seconds, from which rows wait for a later run.
	Cutoff int64
	// Exclude holds products whose rows are dropped.
	Exclude map[string]bool
	// HashBuyer, if set, gives what is kept in place of a buyer's id.
	HashBuyer func(buyer []byte) string
	// KeepTitles asks for Titles to be filled.
	KeepTitles bool

	Log     Log
	Tallies Tallies
	Titles  Titles
	Waiting map[int64][]byte // by hour: events for [Batch.Resume]
	Account Account

	// Newest is the time of the newest row, and NewestTaken that of the newest
	// one that was neither dropped nor made to wait. They are 0 while there is none.
	Newest, NewestTaken int64

	events int
}

// Add takes a row from the numbered file or topic.
func (b *Batch) Add(source int64, row *orders.Row) {
	b.Newest = max(b.Newest, row.Time)
	if b.KeepTitles && len(row.Title) > 0 && row.Kind == orders.Sale && row.Quantity > 0 {
		b.Titles.Add(Title{row.Product, row.Title, row.Hour})
	}
	switch {
	case row.Kind == orders.Unpaid:
		b.Account.enter(Unpaid, row.Hour)
	case !row.Counted():
		b.addEvent(b.event(source, row))
	case row.Kind == orders.Retraction && row.Quantity >= 0:
		b.Account.enter(Unmatched, row.Hour)
	default:
		b.addCounted(max(row.Time, row.Hour*3600), &Tally{row.Product, row.Category, row.Hour, Amounts{Units: row.Quantity}})
	}
}

func (b *Batch) event(source int64, row *orders.Row) *Event {
	e := &Event{
		Order: string(row.Order), Product: string(row.Product), Line: string(row.Line), Buyer: string(row.Buyer),
		State: row.State, Category: string(row.Category), Time: row.Time, Quantity: row.Quantity,
		Source: source, Row: row.FileLine, Retraction: row.Kind == orders.Retraction, Fresh: true,
	}
	if row.All {
		e.Quantity = All
	}
	if e.Buyer != "" && b.HashBuyer != nil {
		e.Buyer = b.HashBuyer(row.Buyer)
	}
	if e.Order == "" { // the zero byte keeps it apart from, and before, any real order
		e.Order = "\x00" + e.Buyer + "\x00" + strconv.FormatInt(e.Time, 10)
	}
	return e
}

func (b *Batch) addEvent(e *Event) {
	switch {
	case b.Exclude[e.Product]:
		b.Account.enter(Excluded, score.Hour(e.Time))
	case e.Time >= b.Cutoff:
		b.wait(e)
	default:
		b.NewestTaken = max(b.NewestTaken, e.Time)
		b.events++
		b.Log.Add(e)
	}
}

// addCounted takes counted units, which count from the time due.
func (b *Batch) addCounted(due int64, t *Tally) {
	switch {
	case b.Exclude[string(t.Product)]:
		b.Account.enter(Excluded, t.Hour)
	case due >= b.Cutoff:
		// Counted units have no need of a row number, so their hour travels in it.
		b.wait(&Event{Product: string(t.Product), Category: string(t.Category), Time: due, Quantity: t.Units, Row: t.Hour})
	default:
		b.NewestTaken = max(b.NewestTaken, due)
		b.Account.enter(Counted, t.Hour)
		b.Tally(t)
	}
}

func (b *Batch) wait(e *Event) {
	if b.Waiting == nil {
		b.Waiting = make(map[int64][]byte)
	}
	hour := score.Hour(e.Time)
	b.Account.enter(Waiting, hour)
	b.Waiting[hour] = e.Append(b.Waiting[hour])
	b.events++
}

// Resume takes the rows that waited in an earlier batch, and returns their number.
func (b *Batch) Resume(waiting []byte) (int, error) {
	events, err := DecodeEvents(nil, waiting)
	if err != nil {
		return 0, err
	}
	for i := range events {
		if e := &events[i]; e.Order != "" {
			b.addEvent(e)
		} else {
			b.addCounted(e.Time, &Tally{[]byte(e.Product), []byte(e.Category), e.Row, Amounts{Units: e.Quantity}})
		}
	}
	return len(events), nil
}

// Tally adds a tally to the batch's tallies and its account.
func (b *Batch) Tally(t *Tally) {
	b.Account.at(t.Hour).amounts.Add(t.Amounts)
	b.Tallies.Add(t)
}

// Size says how much memory a fold of the batch needs, in events. Counted units
// need far less than an event, and count by their bytes.
func (b *Batch) Size() int { return b.events + b.Tallies.bytes/256 }

// Clear drops the rows of a batch that has been stored, but not their account.
func (b *Batch) Clear() {
	b.Log, b.Tallies, b.Titles, b.Waiting, b.events = Log{}, Tallies{}, Titles{}, nil, 0
}
