package count

import "slices"

// migrate fits the events of a format 1 ledger to the current ones of their order.
//
// Format 1 read no store, version or refund, and may have read no line id. When
// such a row is exported again it looks new, and must not count a second time.
func migrate(rows []*delivery) {
	for _, old := range rows {
		if old.Is(Replaces) {
			old.fate = Superseded
		}
		if old.Is(Current) {
			continue
		}
		if old.Store == "" {
			old.Store = storeOf(old, rows)
		}
		if slices.ContainsFunc(rows, func(d *delivery) bool { return d.Is(Current) && replaces(d, old) }) {
			old.fate, old.keep = Superseded, false
		}
	}
}

// storeOf returns the store of the row that is likeliest to be of an old row's
// order: one of the same time, or else of the same buyer, or else a refund that
// has no sale of its own.
func storeOf(old *delivery, rows []*delivery) string {
	sells := func(d *delivery) bool { return !d.Is(Retracts) && !d.negative() }
	for _, related := range []func(*delivery) bool{
		func(d *delivery) bool { return d.placed() == old.Time },
		func(d *delivery) bool { return d.Buyer != "" && d.Buyer == old.Buyer },
		func(d *delivery) bool {
			return !slices.ContainsFunc(rows, func(sale *delivery) bool { return sale.Store == d.Store && sells(sale) })
		},
	} {
		if i := slices.IndexFunc(rows, func(d *delivery) bool { return d.Store != "" && related(d) }); i >= 0 {
			return rows[i].Store
		}
	}
	return ""
}

// replaces reports whether a row takes an old one's place. Two rows that both lack
// a line id and a version need no help: they count once by rule 2.
func replaces(d, old *delivery) bool {
	same := d.Product == old.Product
	switch {
	case d.Time != old.Time || d.negative() != old.negative() || d.Is(IsHeader):
		return false
	case d.Is(Replaces):
		return same
	case d.Store != old.Store:
		return false
	case d.Version > 0:
		return same || !d.Is(Unlined) && d.Line == old.Line
	}
	return same && !d.Is(Unlined) && d.State == old.State && d.Quantity == old.Quantity
}
