package count

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/score"
)

// This file has rules 5 and 6: credit notes, and the cap for each buyer.

// A purchase is what one order bought of one product. One that sold nothing is a
// credit note, and its kept units are those that it has yet to take back.
type purchase struct {
	buyer, store, order       string
	product, family, category string
	time                      int64
	sold, kept                int64
	counted                   int64 // of a note: the units that it took back
	freshRows                 int64 // which share its fate
}

func (p *purchase) isNote() bool { return p.sold == 0 }

func (p *purchase) ranked() string { return cmp.Or(p.family, p.product) }

func (p *purchase) fate() Fate {
	switch {
	case p.isNote() && p.counted > 0:
		return Retraction
	case p.isNote():
		return Unmatched
	case p.kept == 0:
		return Retracted
	case p.counted == 0:
		return Capped
	}
	return Counted
}

func (p *purchase) append(dst []byte) []byte {
	for _, t := range [...]string{p.buyer, p.store, p.order, p.product, p.family, p.category} {
		dst = records.AppendText(dst, t)
	}
	for _, n := range [...]int64{p.time, p.sold, p.kept, p.freshRows} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func decodePurchases(dst []purchase, data []byte) []purchase {
	for c := (records.Cursor[string]{Rest: string(data)}); c.More(); {
		dst = append(dst, purchase{
			buyer: c.Text(), store: c.Text(), order: c.Text(), product: c.Text(), family: c.Text(), category: c.Text(),
			time: c.Int(), sold: c.Int(), kept: c.Int(), freshRows: c.Int(),
		})
	}
	return dst
}

func compareGroups(a, b *purchase) int {
	if c := strings.Compare(a.buyer, b.buyer); c != 0 {
		return c
	}
	return strings.Compare(a.ranked(), b.ranked())
}

// settleBuyers takes all that some buyers bought, and sets what counts.
func settleBuyers(purchases []*purchase, buyerCap int64) {
	slices.SortFunc(purchases, func(a, b *purchase) int {
		if c := compareGroups(a, b); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.time, b.time), compareBools(a.isNote(), b.isNote()),
			strings.Compare(a.store, b.store), strings.Compare(a.order, b.order), strings.Compare(a.product, b.product))
	})
	for group := range runs(purchases, func(a, b *purchase) bool { return compareGroups(a, b) == 0 }) {
		for i, p := range group {
			if p.isNote() {
				credit(p, group[:i])
			}
		}
		for day := range runs(group, func(a, b *purchase) bool { return dayOf(a.time) == dayOf(b.time) }) {
			left := cmp.Or(buyerCap, All)
			for _, p := range day {
				if !p.isNote() {
					p.counted = min(p.kept, left)
					left -= p.counted
				}
			}
		}
	}
}

// credit takes a note's units off earlier purchases of its product, latest first.
func credit(note *purchase, earlier []*purchase) {
	for i := len(earlier) - 1; i >= 0 && note.kept > 0; i-- {
		if p := earlier[i]; !p.isNote() && p.product == note.product {
			taken := min(note.kept, p.kept)
			p.kept, note.kept, note.counted = p.kept-taken, note.kept-taken, note.counted+taken
		}
	}
}

func dayOf(seconds int64) int64 { return score.Day(score.Hour(seconds)) }
