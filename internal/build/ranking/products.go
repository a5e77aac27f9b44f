// Package ranking gives scored products their rank in every list, and writes
// the result as a rankfile.
//
// One score orders all lists, so a category's list is the overall list
// restricted to its members: one sort and one scatter rank everything.
package ranking

import (
	"slices"

	"github.com/salesrank/salesrank/internal/build/score"
)

// A Product is what ranking needs to know of one product.
type Product struct {
	ID, Title []byte
	Key       score.Key // above zero
	Units     uint64
	// Lists holds the list numbers of the product's own categories. Ancestors
	// and overall are implied; naming them, or a list twice, does no harm.
	Lists []uint32
}

// Products holds products in columns, at about 40 bytes each beside their ids.
// The zero value is empty. Writing is fastest if they are added in a rankfile's
// order, by hash and then id.
type Products struct {
	ids, titles texts
	keys        []score.Key
	units       []uint64
	memberships []membership
	several     []uint32 // for a product in other than one list: how many, then which
}

// A membership is the number of a product's one list or, with inSeveral set, an
// index into Products.several.
type membership uint64

const inSeveral membership = 1 << 63

// Grow makes room for n more products whose ids take idBytes in all.
func (p *Products) Grow(n, idBytes int) {
	p.ids.bytes = slices.Grow(p.ids.bytes, idBytes)
	p.ids.ends = slices.Grow(p.ids.ends, n)
	p.keys = slices.Grow(p.keys, n)
	p.units = slices.Grow(p.units, n)
	p.memberships = slices.Grow(p.memberships, n)
}

// Add copies a product, whose id must be new.
func (p *Products) Add(product Product) {
	if len(product.Title) > 0 {
		for len(p.titles.ends) < p.Len() {
			p.titles.add(nil)
		}
		p.titles.add(product.Title)
	}
	p.ids.add(product.ID)
	p.keys = append(p.keys, product.Key)
	p.units = append(p.units, product.Units)
	if len(product.Lists) == 1 {
		p.memberships = append(p.memberships, membership(product.Lists[0]))
		return
	}
	p.memberships = append(p.memberships, inSeveral|membership(len(p.several)))
	p.several = append(append(p.several, uint32(len(product.Lists))), product.Lists...)
}

// Len returns the number of products.
func (p *Products) Len() int { return len(p.keys) }

// Renumber replaces each list number n by lists[n], for a caller who learns the
// final numbers only after adding the products.
func (p *Products) Renumber(lists []uint32) {
	for i, m := range p.memberships {
		if m&inSeveral == 0 {
			p.memberships[i] = membership(lists[m])
			continue
		}
		own := p.listsOf(m)
		for j, n := range own {
			own[j] = lists[n]
		}
	}
}

// listsOf returns the lists of a membership that has inSeveral set.
func (p *Products) listsOf(m membership) []uint32 {
	entry := p.several[m&^inSeveral:]
	return entry[1 : 1+entry[0]]
}

// texts is a column of byte strings. Those past its end are empty.
type texts struct {
	bytes []byte
	ends  []int
}

func (t *texts) add(text []byte) {
	t.bytes = append(t.bytes, text...)
	t.ends = append(t.ends, len(t.bytes))
}

func (t *texts) at(i uint32) []byte {
	switch {
	case int(i) >= len(t.ends):
		return nil
	case i == 0:
		return t.bytes[:t.ends[0]]
	}
	return t.bytes[t.ends[i-1]:t.ends[i]]
}
