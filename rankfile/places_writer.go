package rankfile

import (
	"fmt"
	"math"
	"slices"

	"github.com/salesrank/salesrank/internal/memory"
)

// chain is a list and its next length-1 ancestors.
type chain struct{ first, length uint32 }

// A cell is a place with all that encoding it needs. A product's cells are in the order of its chains.
type cell struct {
	Place
	width uint32 // of a rank in that list
	head  uint32 // of the chain that it starts, with startsChain; else 0
}

const startsChain = 1 << 31

// chainer splits places into chains, in a way that their order does not affect:
// from each list that is not a parent of another, lowest number first, upward
// until a list that the product is not in or that is in a chain already.
type chainer struct {
	*tree
	slot   []uint16 // by list: 1 + its index in the places at hand, or 0
	parent []bool   // by that number
	chains []chain
	cells  []cell
	_      memory.Gap
}

func newChainer(t *tree) *chainer {
	return &chainer{tree: t, slot: make([]uint16, len(t.nodes)), parent: memory.Own[bool](), chains: memory.Own[chain](), cells: memory.Own[cell]()}
}

// split sets c.chains and c.cells. After an error the chainer is of no more use.
func (c *chainer) split(places []Place) error {
	if len(places) == 0 || len(places) > MaxPlaces {
		return fmt.Errorf("it is in %d lists; a product is in 1 to %d", len(places), MaxPlaces)
	}
	if c.splitOrdered(places) {
		return nil
	}
	slot, links := c.slot, c.links
	for i, p := range places {
		if uint64(p.List) >= uint64(len(slot)) {
			return fmt.Errorf("there is no list number %d", p.List)
		}
		if slot[p.List] != 0 {
			return fmt.Errorf("it is in %q twice", c.categories[p.List].ID)
		}
		slot[p.List] = uint16(i + 1)
	}
	parent := slices.Grow(c.parent[:0], len(places)+1)[:len(places)+1]
	clear(parent)
	for _, p := range places {
		if up := links[p.List].up(); up != noList {
			parent[slot[up]] = true
		}
	}
	chains, cells := c.chains[:0], slices.Grow(c.cells[:0], len(places))[:len(places)]
	for i, p := range places {
		if !parent[i+1] {
			chains = append(chains, chain{first: p.List})
		}
	}
	if len(chains) > 1 {
		slices.SortFunc(chains, func(a, b chain) int { return int(a.first) - int(b.first) })
	}
	n := 0
	for i := range chains {
		first := n
		for list := chains[i].first; list != noList && slot[list] != 0; list = links[list].up() {
			cells[n] = cell{Place: places[slot[list]-1], width: links[list].width()}
			slot[list] = 0
			n++
		}
		chains[i].length = uint32(n - first)
		cells[first].head = c.headOf(chains[i], i+1 < len(chains))
	}
	c.parent, c.chains, c.cells = parent, chains, cells
	return nil
}

// splitOrdered is split for the usual case, and reads only the links. It reports whether the
// places were few, included all their ancestors, and were in the order of their chains already.
func (c *chainer) splitOrdered(places []Place) bool {
	if len(places) > usualPlaces {
		return false
	}
	chains, cells, links := c.chains[:0], slices.Grow(c.cells[:0], len(places))[:len(places)], c.links
	for first, next := 0, 0; first < len(places); first = next {
		list := places[first].List
		if uint64(list) >= uint64(len(links)) {
			return false
		}
		for ; next < len(places) && places[next].List == list && list != noList; next++ {
			cells[next], list = cell{Place: places[next], width: links[list].width()}, links[list].up()
		}
		if first == 0 && list != noList || first > 0 && !joins(cells[:first], chains, places[first].List, places[next-1].List, list) {
			return false
		}
		chains = append(chains, chain{places[first].List, uint32(next - first)})
		cells[first].head = c.headOf(chains[len(chains)-1], next < len(places))
	}
	c.chains, c.cells = chains, cells
	return true
}

// joins reports whether a chain can follow others: it starts at a higher list, has none of
// theirs, and ends just below one that does not start a chain.
func joins(cells []cell, chains []chain, first, last, above uint32) bool {
	found := false
	for i := range cells {
		if cells[i].List == last {
			return false
		}
		found = found || cells[i].List == above && cells[i].head == 0
	}
	return found && first > chains[len(chains)-1].first
}

func (t *tree) headWidth() uint64 { return t.listWidth + t.chainWidth + 1 }

func (t *tree) headOf(c chain, more bool) uint32 {
	head := c.length - 1
	if more {
		head |= 1 << (t.chainWidth & 31)
	}
	return startsChain | head<<(t.listWidth&31) | c.first
}

// appendRecord encodes the id, places and title of the product that was split last.
func (c *chainer) appendRecord(dst []byte, p *Product, withPrevious bool) []byte {
	return append(c.appendCells(append(dst, p.ID...), c.cells, withPrevious), p.Title...)
}

// appendCells encodes a product's places.
func (t *tree) appendCells(dst []byte, cells []cell, withPrevious bool) []byte {
	const mostBytes = 12 // for a head, a rank and a change
	room, p, headWidth := withRoom(dst, mostBytes*len(cells)), packer{at: uint64(len(dst))}, t.headWidth()
	var scale uint32
	if withPrevious {
		scale = scaleOf(cells)
		p.pending, p.used = uint64(scale), scaleWidth
	}
	fields := &placeFields[scale%(1<<scaleWidth)]
	for i := range cells {
		c := &cells[i]
		if c.head != 0 {
			p = p.put(room, uint64(c.head&^startsChain), headWidth)
		}
		field := &fields[c.width%32]
		bits, width := uint64(c.Rank-1)|uint64((c.Previous-c.Rank+field.half)&field.changeMask)<<(c.width%32), uint64(field.width)
		if width > maxWidth {
			p, bits, width = p.put(room, bits&math.MaxUint32, 32), bits>>32, width-32
		}
		p = p.put(room, bits, width)
	}
	return room[:p.end()]
}

// scaleOf returns the least scale at which every change fits.
func scaleOf(cells []cell) uint32 {
	var scaled uint64
	var anyPrevious uint32
	for i := range cells {
		c := &cells[i]
		change := zigzag(int64(c.Previous) - int64(c.Rank))
		if change < 1<<leastChangeWidth {
			change = 0
		}
		scaled, anyPrevious = scaled|change<<((scaleBias-c.width)&63), anyPrevious|c.Previous
	}
	if anyPrevious == 0 {
		return 0
	}
	return uint32(widthOf(scaled | 1))
}
