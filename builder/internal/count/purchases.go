package count

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// This file has rules 3 and 4: an order's rows for a product are one purchase,
// less what is retracted.

// compareEvents orders rows by what makes them one row under rule 2.
func compareEvents(a, b *delivery) int {
	if c := strings.Compare(a.Product, b.Product); c != 0 {
		return c
	}
	c := cmp.Or(compareBools(a.Is(Unlined), b.Is(Unlined)), strings.Compare(a.lineID(), b.lineID()), cmp.Compare(a.Time, b.Time),
		strings.Compare(a.State, b.State), compareBools(a.negative(), b.negative()))
	if c == 0 && a.Is(Unlined) {
		return cmp.Or(cmp.Compare(a.Quantity, b.Quantity), strings.Compare(a.Line, b.Line))
	}
	return c
}

func (d *delivery) lineID() string {
	if d.Is(Unlined) {
		return ""
	}
	return d.Line
}

func sameEvent(a, b *delivery) bool { return compareEvents(a, b) == 0 }

func (d *delivery) sells() bool { return !d.Is(Retracts|NotPaid) && !d.negative() && d.units > 0 }

func (d *delivery) takesBack() bool { return !d.Is(NotPaid) && (d.Is(Retracts) || d.negative()) }

// makePurchases takes the rows that stand in one order.
func (s *Settler) makePurchases(rows []*delivery) {
	for _, d := range rows {
		if d.Refunded > 0 && !d.Is(Retracts|NotPaid) && !d.negative() {
			refund := &delivery{Event: d.Event, units: d.Refunded}
			refund.State, refund.Flags = "refunded", d.Flags&^Fresh|Retracts
			rows = append(rows, refund)
		}
	}
	slices.SortStableFunc(rows, func(a, b *delivery) int { return cmp.Or(compareEvents(a, b), cmp.Compare(b.units, a.units)) })
	for event := range runs(rows, sameEvent) {
		for _, d := range event[1:] {
			d.fate, d.units = Duplicate, event[0].units
		}
	}

	var cancellations []*delivery
	bought := false
	for product := range runs(rows, func(a, b *delivery) bool { return a.Product == b.Product }) {
		switch {
		case product[0].Product == "":
			cancellations = product
		case slices.ContainsFunc(product, (*delivery).sells):
			s.makePurchase(product, cancellations != nil)
			bought = true
		default:
			s.makeCreditNotes(product)
		}
	}
	for _, d := range cancellations {
		if d.fate == Counted && bought {
			d.fate = Retraction
		} else if d.fate == Counted {
			d.fate = Unmatched
		}
	}
}

// makePurchase takes an order's rows for one product, of which some sell.
func (s *Settler) makePurchase(rows []*delivery, cancelled bool) {
	p := purchase{time: math.MaxInt64}
	var room [2][4]stateTotal
	unlined, retracted := stateTotals(room[0][:0]), stateTotals(room[1][:0])
	var lined, unlinedTime int64
	var line *delivery // the row that stands for the last line
	for _, d := range rows {
		switch {
		case d.fate == Duplicate:
			continue
		case d.Is(NotPaid):
			d.fate = Unpaid
		case d.takesBack():
			d.fate, retracted = Retraction, retracted.add(d.State, d.units)
		case d.units == 0:
			d.fate = Empty
		case d.Is(Unlined):
			if unlinedTime = cmp.Or(unlinedTime, d.Time); d.Time == unlinedTime {
				unlined = unlined.add(d.State, d.units)
			}
		case line == nil || line.Line != d.Line:
			line, lined = d, lined+d.units
		case d.Time == line.Time && d.units > line.units:
			line.fate, line, lined = Restated, d, lined+d.units-line.units
		default:
			d.fate = Restated
		}
		if d.sells() {
			p.time = min(p.time, d.Time)
		}
	}

	stands := unlined.largest()
	if p.sold = max(lined, stands.units); !cancelled {
		p.kept = max(0, p.sold-retracted.largest().units)
	}
	for _, d := range rows {
		counts := d.Is(Unlined) == (stands.units > lined) && (!d.Is(Unlined) || d.Time == unlinedTime && d.State == stands.state)
		if d.fate == Counted && !counts {
			d.fate = Restated
		} else if d.fate == Counted && d.Is(Fresh) {
			p.freshRows++
		}
	}
	earliest := func(d *delivery) bool { return d.sells() && d.Time == p.time }
	p.buyer, p.category = buyerOf(rows, earliest), categoryOf(rows, earliest)
	s.add(&p, rows[0])
}

// makeCreditNotes takes an order's rows for a product that it never paid for. If
// it did not even order it, the negative ones are credit notes.
func (s *Settler) makeCreditNotes(rows []*delivery) {
	ordered := slices.ContainsFunc(rows, func(d *delivery) bool { return d.Is(NotPaid) && !d.negative() })
	for event := range runs(rows, sameEvent) {
		switch d, buyer := event[0], buyerOf(event, func(*delivery) bool { return true }); {
		case d.Is(NotPaid):
			d.fate = Unpaid
		case !d.takesBack():
			d.fate = Empty
		case !d.negative() || ordered || buyer == "":
			d.fate = Unmatched
		default:
			note := purchase{buyer: buyer, time: d.Time, kept: d.units}
			if d.Is(Fresh) {
				note.freshRows = 1
			}
			s.add(&note, d)
		}
	}
}

// add passes a purchase or a credit note on to the rules about buyers.
func (s *Settler) add(p *purchase, row *delivery) {
	p.store, p.order, p.product, p.family = row.Store, row.Order, row.Product, row.Family
	if p.buyer == "" { // the order stands for one
		p.buyer = "\x00" + p.store + "\x00" + p.order
	}
	_ = s.purchases.Add(xxhash.Sum64String(p.buyer), p.append(s.purchases.Buffer())) // it stays in memory
}

// buyerOf returns the buyer that the chosen rows name, or "" if they name two.
func buyerOf(rows []*delivery, chosen func(*delivery) bool) (buyer string) {
	for _, d := range rows {
		if d.Buyer != "" && chosen(d) {
			if buyer != "" && buyer != d.Buyer {
				return ""
			}
			buyer = d.Buyer
		}
	}
	return buyer
}

// categoryOf returns a cell with every category that the chosen rows name.
func categoryOf(rows []*delivery, chosen func(*delivery) bool) string {
	cells := make([]string, 0, 4)
	for _, d := range rows {
		if d.Category != "" && chosen(d) {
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

func (t stateTotals) add(state string, units int64) stateTotals {
	i := slices.IndexFunc(t, func(s stateTotal) bool { return s.state == state })
	if i < 0 {
		i, t = len(t), append(t, stateTotal{state: state})
	}
	t[i].units = min(t[i].units+units, All)
	return t
}

func (t stateTotals) largest() stateTotal {
	if len(t) == 0 {
		return stateTotal{}
	}
	return slices.MaxFunc(t, func(a, b stateTotal) int { return cmp.Compare(a.units, b.units) })
}
