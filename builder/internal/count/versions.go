package count

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// This file has rules 1 and 2: the newest version stands, and a row that comes
// twice counts once.

// compareRows orders rows by all that makes them equal but their lines.
func compareRows(a, b *delivery) int {
	if c := cmp.Or(strings.Compare(a.Store, b.Store), strings.Compare(a.Product, b.Product)); c != 0 {
		return c
	}
	const sort = IsHeader | Implied | Replaces
	return cmp.Or(cmp.Compare(a.Time, b.Time), strings.Compare(a.State, b.State), cmp.Compare(a.Quantity, b.Quantity),
		cmp.Compare(a.Version, b.Version), cmp.Compare(a.Flags&sort, b.Flags&sort))
}

// compareDetails orders rows that compareRows finds equal.
func compareDetails(a, b *delivery) int {
	return cmp.Or(compareBools(a.Is(Unlined), b.Is(Unlined)), strings.Compare(a.Line, b.Line), strings.Compare(a.Buyer, b.Buyer),
		strings.Compare(a.Category, b.Category), cmp.Compare(a.Refunded, b.Refunded), cmp.Compare(a.placed(), b.placed()))
}

// dropRepeats numbers the rows that have no line id, so that the nth of some equal
// rows in one source is the nth in another. It then drops those that repeat
// another in every field. The rows are sorted by compareRows.
func dropRepeats(rows []*delivery) {
	for equal := range runs(rows, func(a, b *delivery) bool { return compareRows(a, b) == 0 }) {
		if len(equal) == 1 {
			equal[0].Line = cmp.Or(equal[0].Line, "1")
			continue
		}
		seen := make(map[int64]int)
		for _, d := range equal {
			if d.Line == "" {
				seen[d.Source]++
				d.Line = strconv.Itoa(seen[d.Source])
			}
		}
		slices.SortStableFunc(equal, func(a, b *delivery) int { return cmp.Or(compareDetails(a, b), cmp.Compare(a.fate, b.fate)) })
		for i, d := range equal[1:] {
			if d.fate == Counted && compareDetails(equal[i], d) == 0 {
				d.fate, d.keep = Duplicate, false
			}
		}
	}
}

// compareOrders orders rows by the whole order that they are a version of.
func compareOrders(a, b *delivery) int {
	return cmp.Or(compareBools(a.Is(IsHeader), b.Is(IsHeader)), cmp.Compare(a.placed(), b.placed()), compareBools(a.negative(), b.negative()))
}

// compareLines orders rows by the line that they are a version of.
func compareLines(a, b *delivery) int {
	if c := cmp.Or(compareOrders(a, b), compareBools(a.Is(Unlined), b.Is(Unlined))); c != 0 {
		return c
	} else if a.Is(Unlined) {
		return strings.Compare(a.Product, b.Product)
	}
	return strings.Compare(a.Line, b.Line)
}

// dropOldVersions drops the rows that a newer version replaces. If the order has
// fresh rows and its versions leave a doubt, it counts that.
func (s *Settler) dropOldVersions(rows []*delivery) {
	if !slices.ContainsFunc(rows, func(d *delivery) bool { return d.Version != rows[0].Version || d.Source != rows[0].Source }) {
		return
	}
	slices.SortStableFunc(rows, compareLines)
	var disputed, lacking bool
	for order := range runs(rows, func(a, b *delivery) bool { return compareOrders(a, b) == 0 }) {
		newestOfOrder := newest(order)
		for line := range runs(order, func(a, b *delivery) bool { return compareLines(a, b) == 0 }) {
			stands := newestOfOrder
			if !s.rules.WholeOrders {
				stands = newest(line)
			}
			var first *delivery
			for _, d := range line {
				switch {
				case d.Version < stands:
					d.fate, d.keep = Superseded, false
				case d.fate == Counted && !d.Is(NotPaid|Implied):
					first = cmp.Or(first, d)
					disputed = disputed || disagree(first, d)
					lacking = lacking || d.Version < newestOfOrder && !d.Is(Retracts)
				}
			}
		}
	}
	if slices.ContainsFunc(rows, func(d *delivery) bool { return d.Is(Fresh) && d.fate == Counted }) {
		s.account.doubt(disputed, lacking)
	}
}

func newest(rows []*delivery) int64 {
	return slices.MaxFunc(rows, func(a, b *delivery) int { return cmp.Compare(a.Version, b.Version) }).Version
}

// disagree reports whether two exports say different things of one line.
func disagree(a, b *delivery) bool {
	return a.Source != b.Source && (a.Product != b.Product || a.Quantity != b.Quantity || a.Is(Retracts) != b.Is(Retracts))
}
