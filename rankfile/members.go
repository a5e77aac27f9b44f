package rankfile

import (
	"slices"

	"github.com/salesrank/salesrank/internal/memory"
)

// members turns products with ranks, which come in hash order, into lists.
// Nearly every rank is a cache miss, so they are stored in loops short enough
// for the misses to overlap.
type members struct {
	tree   *tree
	starts []uint64 // of each list among all rows, and their end
	slots  []uint32 // by row: position+1; the overall list, which is implicit, has none
	ranked []uint64 // a bit for each overall rank that was seen
}

// rows are some products' ranks in the lists other than overall.
type rows struct {
	slots  []uint64 // indexes into members.slots
	owners []uint32 // indexes into the products
}

func (r *rows) add(slot uint64, owner int) {
	r.slots, r.owners = append(r.slots, slot), append(r.owners, uint32(owner))
}

func newMembers(t *tree) *members {
	m := &members{tree: t, starts: make([]uint64, len(t.nodes)+1), ranked: make([]uint64, (t.ranked()+63)/64)}
	for list := range uint32(len(t.nodes)) {
		m.starts[list+1] = m.starts[list]
		if list != t.overall {
			m.starts[list+1] += t.size(list)
		}
	}
	m.slots = memory.Scattered[uint32](int(m.starts[len(t.nodes)]))
	return m
}

func (m *members) add(products []encoded, r rows) error {
	ranked, slots := m.tree.ranked(), m.slots
	for i := range products {
		if position := uint64(products[i].position); position < ranked {
			word, bit := &m.ranked[position/64], uint64(1)<<(position%64)
			if *word&bit != 0 {
				return m.tree.placeError(m.tree.overall, position+1, "is tied")
			}
			*word |= bit
		}
	}
	for i, slot := range r.slots {
		if ahead := i + 32; ahead < len(r.slots) {
			memory.Fetch(&slots[r.slots[ahead]])
		}
		if slots[slot] != 0 {
			next, _ := slices.BinarySearch(m.starts, slot+1)
			return m.tree.placeError(uint32(next-1), slot-m.starts[next-1]+1, "is tied")
		}
		slots[slot] = products[r.owners[i]].position + 1
	}
	return nil
}

func (m *members) list(list uint32) []uint32 { return m.slots[m.starts[list]:m.starts[list+1]] }

// complete reports a rank that no product took.
func (m *members) complete() error {
	for position := range m.tree.ranked() {
		if m.ranked[position/64]>>(position%64)&1 == 0 {
			return m.tree.placeError(m.tree.overall, position+1, "is missing")
		}
	}
	for list := range uint32(len(m.tree.nodes)) {
		if hole := slices.Index(m.list(list), 0); hole >= 0 {
			return m.tree.placeError(list, uint64(hole)+1, "is missing")
		}
	}
	return nil
}

func (m *members) writeTo(out *frameWriter, products uint64) {
	forms := make([]byte, len(m.tree.nodes))
	for list := range uint32(len(forms)) {
		switch {
		case list == m.tree.overall:
			forms[list] = listImplicit
		case slices.IsSorted(m.list(list)):
			forms[list] = listRising
		default:
			forms[list] = listPacked
		}
	}
	out.write(forms)
	var rising risingWriter
	var packed bitWriter
	for list, form := range forms {
		slots := m.list(uint32(list))
		switch form {
		case listRising:
			rising.start(uint64(len(slots)), products)
			for _, slot := range slots {
				rising.add(slot - 1)
			}
			rising.writeTo(out)
		case listPacked:
			for _, slot := range slots {
				packed.put(uint64(slot-1), widthBelow(products))
			}
			out.write(packed.drain())
		}
	}
	out.endSection(tagLists)
}
