package rankfile

import (
	"slices"

	"github.com/salesrank/salesrank/rankfile/internal/memory"
)

// members turns products with ranks, which come in hash order, into lists.
// Nearly every rank is a cache miss, so they are stored in batches.
type members struct {
	tree    *tree
	starts  []uint64 // of each list among all rows, and their end
	slots   []uint32 // by row: position+1; the overall list, which is implicit, has none
	ranked  []uint64 // a bit for each overall rank that was seen
	pending []member
}

type member struct {
	slot     uint64
	position uint32
	list     uint32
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

func (m *members) add(places []Place, position uint32) error {
	for _, p := range places {
		slot := m.starts[p.List] + uint64(p.Rank-1)
		if p.List == m.tree.overall {
			memory.Fetch(&m.ranked[position/64])
		} else {
			memory.Fetch(&m.slots[slot])
		}
		m.pending = append(m.pending, member{slot, position, p.List})
	}
	if len(m.pending) < 512 {
		return nil
	}
	return m.store()
}

func (m *members) store() error {
	for _, p := range m.pending {
		var tied bool
		if p.list == m.tree.overall {
			word, bit := &m.ranked[p.position/64], uint64(1)<<(p.position%64)
			tied, *word = *word&bit != 0, *word|bit
		} else {
			tied, m.slots[p.slot] = m.slots[p.slot] != 0, p.position+1
		}
		if tied {
			return m.tree.placeError(p.list, p.slot-m.starts[p.list]+1, "is tied")
		}
	}
	m.pending = m.pending[:0]
	return nil
}

func (m *members) list(list uint32) []uint32 { return m.slots[m.starts[list]:m.starts[list+1]] }

// complete reports a rank that no product took.
func (m *members) complete() error {
	if err := m.store(); err != nil {
		return err
	}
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
