package count

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/salesrank/salesrank/internal/score"
)

// DefaultBuyerCap is the most units that count for one buyer, product and day,
// unless a flag changes it.
const DefaultBuyerCap = 10

// A BuyersError reports two rows of one purchase or credit note that name
// different buyers.
type BuyersError struct{ First, Second Event }

func (e *BuyersError) Error() string {
	return fmt.Sprintf("order %q has two buyers for product %q", e.First.Order, e.First.Product)
}

// A delivery is an event that is being settled.
type delivery struct {
	*Event
	fate Fate
}

// A purchase is the sale rows of one order and product at their earliest time.
type purchase struct {
	rows                []delivery // with any others of that order, product and time
	buyer, category     string
	sold, kept, counted int64
}

func (p *purchase) time() int64 { return p.rows[0].Time }

// A creditNote is a negative row whose order has no purchase of its product.
type creditNote struct {
	*delivery
	buyer string
}

// A settlement applies the rules to one product after another.
type settlement struct {
	buyerCap int64
	// cancels reports whether a whole order is retracted. It is asked only about
	// orders that have a purchase.
	cancels func(order string) bool

	purchases []purchase
	notes     []creditNote
	tallies   []Tally
}

// distinct sorts events, given in order of arrival, by product, order and time.
// A row that was delivered before is marked, and follows its first delivery.
func distinct(events []Event) []delivery {
	rows := make([]delivery, 0, len(events))
	for equal := range equalRows(events) {
		if len(equal) > 1 {
			numberLines(equal, func(int64) bool { return true })
			slices.SortStableFunc(equal, func(a, b *Event) int { return strings.Compare(a.Line, b.Line) })
		}
		for i, e := range equal {
			d := delivery{Event: e}
			if i > 0 && e.Line == equal[i-1].Line {
				d.fate = Duplicate
			}
			rows = append(rows, d)
		}
	}
	return rows
}

// settle decides the fate of one product's rows, and tallies its purchases.
func (s *settlement) settle(rows []delivery) error {
	s.purchases, s.notes = s.purchases[:0], s.notes[:0]
	for order := range runs(rows, func(a, b delivery) bool { return a.Order == b.Order }) {
		if err := s.readOrder(order); err != nil {
			return err
		}
	}

	slices.SortFunc(s.purchases, func(a, b purchase) int {
		if c := strings.Compare(a.buyer, b.buyer); c != 0 || a.buyer == "" {
			return c
		}
		return cmp.Or(cmp.Compare(a.time(), b.time()), strings.Compare(a.rows[0].Order, b.rows[0].Order))
	})
	slices.SortStableFunc(s.notes, func(a, b creditNote) int { return cmp.Compare(a.Time, b.Time) })
	for _, note := range s.notes {
		s.credit(note)
	}
	for day := range runs(s.purchases, sameBuyerAndDay) {
		s.applyCap(day)
	}
	for i := range s.purchases {
		s.tally(&s.purchases[i])
	}
	return nil
}

// readOrder makes a purchase of one order's rows for a product, less what they
// retract, or else makes credit notes of the negative ones.
func (s *settlement) readOrder(rows []delivery) error {
	first := slices.IndexFunc(rows, func(d delivery) bool { return d.sells() })
	if first < 0 {
		return s.readNotes(rows)
	}
	end := first + 1
	for end < len(rows) && rows[end].Time == rows[first].Time {
		end++
	}
	p := purchase{rows: rows[first:end]}
	var err error
	if p.buyer, err = buyerOf(p.rows, (*Event).sells); err != nil {
		return err
	}
	p.category = categoryOf(p.rows)

	var sold, retracted stateTotals
	for i := range rows {
		switch d := &rows[i]; {
		case d.fate == Duplicate:
		case d.Retraction || d.Quantity < 0:
			d.fate = Retraction
			retracted.add(d.State, max(d.Quantity, -d.Quantity))
		case d.Quantity == 0:
			d.fate = Empty
		default:
			d.fate = Restated
			if i < end {
				sold.add(d.State, d.Quantity)
			}
		}
	}
	stands := sold.largest()
	for i := range p.rows {
		if d := &p.rows[i]; d.fate == Restated && d.State == stands.state {
			d.fate = Counted
		}
	}
	p.sold = stands.units
	if !s.cancels(rows[0].Order) {
		p.kept = max(0, p.sold-retracted.largest().units)
	}
	s.purchases = append(s.purchases, p)
	return nil
}

func (s *settlement) readNotes(rows []delivery) error {
	for i := range rows {
		d := &rows[i]
		if d.fate == Duplicate {
			continue
		}
		d.fate = Unmatched
		if d.Quantity == 0 && !d.Retraction {
			d.fate = Empty
		}
		if d.Quantity < 0 {
			end := i + 1
			for end < len(rows) && rows[end].fate == Duplicate {
				end++
			}
			buyer, err := buyerOf(rows[i:end], func(*Event) bool { return true })
			if err != nil {
				return err
			}
			if buyer != "" {
				s.notes = append(s.notes, creditNote{d, buyer})
			}
		}
	}
	return nil
}

// credit takes a note's units off its buyer's purchases up to then, latest first.
func (s *settlement) credit(note creditNote) {
	after, _ := slices.BinarySearchFunc(s.purchases, note, func(p purchase, note creditNote) int {
		return cmp.Or(strings.Compare(p.buyer, note.buyer), cmp.Compare(p.time(), note.Time+1))
	})
	left := -note.Quantity
	for i := after - 1; i >= 0 && left > 0 && s.purchases[i].buyer == note.buyer; i-- {
		if taken := min(left, s.purchases[i].kept); taken > 0 {
			s.purchases[i].kept -= taken
			left -= taken
			note.fate = Retraction
		}
	}
}

// With no buyer, a purchase's order stands for one, so it is alone in its day.
func sameBuyerAndDay(a, b purchase) bool {
	return a.buyer != "" && a.buyer == b.buyer && dayOf(a.time()) == dayOf(b.time())
}

func dayOf(seconds int64) int64 { return score.Day(score.Hour(seconds)) }

// applyCap counts one buyer's purchases of a day, earliest first.
func (s *settlement) applyCap(day []purchase) {
	left := cmp.Or(s.buyerCap, All)
	for i := range day {
		day[i].counted = min(day[i].kept, left)
		left -= day[i].counted
	}
}

func (s *settlement) tally(p *purchase) {
	for i := range p.rows {
		switch d := &p.rows[i]; {
		case d.fate != Counted:
		case p.kept == 0:
			d.fate = Retracted
		case p.counted == 0:
			d.fate = Capped
		}
	}
	s.tallies = append(s.tallies, Tally{
		Product: []byte(p.rows[0].Product), Category: []byte(p.category), Hour: score.Hour(p.time()),
		Amounts: Amounts{Units: p.counted, Retracted: p.sold - p.kept, Capped: p.kept - p.counted},
	})
}

// buyerOf returns the one buyer that the chosen rows name, if any does.
func buyerOf(rows []delivery, chosen func(*Event) bool) (string, error) {
	var named *Event
	for _, d := range rows {
		switch {
		case d.Buyer == "" || !chosen(d.Event):
		case named == nil:
			named = d.Event
		case named.Buyer != d.Buyer:
			return "", &BuyersError{*named, *d.Event}
		}
	}
	if named == nil {
		return "", nil
	}
	return named.Buyer, nil
}

// categoryOf returns a cell with every category that the sale rows name.
func categoryOf(rows []delivery) string {
	var cells []string
	for _, d := range rows {
		if d.sells() && d.Category != "" {
			cells = append(cells, d.Category)
		}
	}
	slices.Sort(cells)
	return strings.Join(slices.Compact(cells), "|")
}

// stateTotals sums quantities by state. Of "returned, then refunded" only the
// largest total stands.
type stateTotals []stateTotal

type stateTotal struct {
	state string
	units int64
}

func (t *stateTotals) add(state string, units int64) {
	i := slices.IndexFunc(*t, func(s stateTotal) bool { return s.state == state })
	if i < 0 {
		i, *t = len(*t), append(*t, stateTotal{state: state})
	}
	(*t)[i].units = min((*t)[i].units+units, All)
}

func (t stateTotals) largest() stateTotal {
	if len(t) == 0 {
		return stateTotal{}
	}
	return slices.MaxFunc(t, func(a, b stateTotal) int { return cmp.Compare(a.units, b.units) })
}
