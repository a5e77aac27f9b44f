package rankfile

import (
	"fmt"
	"slices"
)

// chain is a list and its next length-1 ancestors.
type chain struct{ first, length uint32 }

// chainer splits places into chains, in a way that their order does not affect:
// from each list that is not a parent of another, lowest number first, upward
// until a list that the product is not in or that is in a chain already.
type chainer struct {
	*tree
	slot    []uint16 // by list: 1 + its index in the places at hand, or 0
	parent  []bool   // by that number
	chains  []chain
	ordered []Place
}

func newChainer(t *tree) *chainer {
	return &chainer{tree: t, slot: make([]uint16, len(t.nodes))}
}

// split sets c.chains, and c.ordered to the places in their order. After an
// error the chainer is of no more use.
func (c *chainer) split(places []Place) error {
	if len(places) == 0 || len(places) > MaxPlaces {
		return fmt.Errorf("it is in %d lists; a product is in 1 to %d", len(places), MaxPlaces)
	}
	slot, nodes := c.slot, c.nodes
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
		if up := nodes[p.List].up; up != noList {
			parent[slot[up]] = true
		}
	}
	chains, ordered := c.chains[:0], c.ordered[:0]
	for i, p := range places {
		if !parent[i+1] {
			chains = append(chains, chain{first: p.List})
		}
	}
	if len(chains) > 1 {
		slices.SortFunc(chains, func(a, b chain) int { return int(a.first) - int(b.first) })
	}
	for i := range chains {
		for list := chains[i].first; list != noList && slot[list] != 0; list = nodes[list].up {
			ordered = append(ordered, places[slot[list]-1])
			slot[list] = 0
			chains[i].length++
		}
	}
	c.parent, c.chains, c.ordered = parent, chains, ordered
	return nil
}

// adopt is split for places that were read from a file with the same tree, and
// so are in the order of their chains already.
func (c *chainer) adopt(places []Place) {
	c.chains, c.ordered = c.chains[:0], append(c.ordered[:0], places...)
	next := uint32(noList)
	for _, p := range places {
		if p.List != next {
			c.chains = append(c.chains, chain{first: p.List})
		}
		c.chains[len(c.chains)-1].length++
		next = c.nodes[p.List].up
	}
}

// appendRecord encodes the id, places and title of the product that was split last.
func (c *chainer) appendRecord(dst []byte, p *Product, withPrevious bool) []byte {
	w := bitWriter{buf: append(dst, p.ID...)}
	var scale uint32
	if withPrevious {
		scale = c.scale()
		w.put(uint64(scale), scaleWidth)
	}
	places, nodes := c.ordered, c.nodes
	for i, chain := range c.chains {
		head := uint64(chain.length - 1)
		if i+1 < len(c.chains) {
			head |= 1 << (c.chainWidth & 63)
		}
		w.put(head<<(c.listWidth&63)|uint64(chain.first), c.listWidth+c.chainWidth+1)
		for _, p := range places[:chain.length] {
			bits, width := uint64(p.Rank-1), uint64(nodes[p.List].width)
			if scale != 0 {
				field := &changeFields[(uint32(width)+scale)%128]
				bits |= uint64(p.Previous-p.Rank+field.half) << (width & 63)
				width += field.width
			}
			w.put(bits, width)
		}
		places = places[chain.length:]
	}
	return append(w.pad(), p.Title...)
}

// scale returns the least scale at which every change fits.
func (c *chainer) scale() uint32 {
	scale, anyPrevious := uint32(1), uint32(0)
	for _, p := range c.ordered {
		anyPrevious |= p.Previous
		need := uint32(widthOf(zigzag(int64(p.Previous) - int64(p.Rank))))
		least := need + scaleBias - c.nodes[p.List].width
		if uint64(need) <= changeFields[0].width {
			least = 0
		}
		scale = max(scale, least)
	}
	if anyPrevious == 0 {
		return 0
	}
	return scale
}
