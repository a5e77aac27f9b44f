package catalog

import "github.com/salesrank/salesrank/rankfile"

// A numbering is a map from categories to their numbers that is small enough to
// stay in a core's cache while a catalogue streams through it, as a Go map of
// 20,000 strings is not. The zero value is empty.
type numbering struct {
	slots   []uint32 // 1 + an index in entries
	entries []numbered
	text    []byte
}

type numbered struct{ start, end, number uint32 }

func (n *numbering) get(category []byte) (number uint32, ok bool) {
	if len(n.slots) == 0 {
		return 0, false
	}
	if slot := *n.find(category); slot != 0 {
		return n.entries[slot-1].number, true
	}
	return 0, false
}

// add takes a category that is new.
func (n *numbering) add(category []byte, number uint32) {
	if 2*len(n.entries) >= len(n.slots) {
		n.slots = make([]uint32, max(2*len(n.slots), 64))
		for i, e := range n.entries {
			*n.find(n.text[e.start:e.end]) = uint32(i + 1)
		}
	}
	n.entries = append(n.entries, numbered{uint32(len(n.text)), uint32(len(n.text) + len(category)), number})
	n.text = append(n.text, category...)
	*n.find(category) = uint32(len(n.entries))
}

// find returns a category's slot, or the free one where it would go.
func (n *numbering) find(category []byte) *uint32 {
	for i := rankfile.Hash(category); ; i++ {
		slot := &n.slots[i&uint64(len(n.slots)-1)]
		if *slot == 0 {
			return slot
		}
		if e := &n.entries[*slot-1]; string(n.text[e.start:e.end]) == string(category) {
			return slot
		}
	}
}
