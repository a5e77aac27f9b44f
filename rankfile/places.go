package rankfile

import (
	"fmt"
	"slices"
)

// A product's places are a string of bits:
//
//	scale   6 bits, if the file has previous ranks; 0 if this product has none
//	chains  each: first list, length-1, whether another chain follows,
//	        then for that list and its next ancestors: rank-1, previous-rank
//
// A product in a leaf is nearly always in the leaf's ancestors, so one chain
// names them all. A rank takes the bits that its list's size needs. Its change
// takes that many plus the scale, since a product that did not sell slips by
// about the same share of every list.
const (
	scaleWidth = 6
	scaleBias  = 32
)

func changeWidth(rankWidth uint32, scale uint64) uint64 {
	return uint64(min(max(int64(rankWidth)+int64(scale)-scaleBias, 3), 31))
}

var errRecord = corrupt("a product's record is malformed")

// appendPlaces decodes the places that start body, and returns where they end.
func (f *File) appendPlaces(dst []Place, body span) ([]Place, uint64, error) {
	data, nodes := f.data, f.nodes
	at, end := body.start*8, body.end*8
	var scale uint64
	if f.header.Previous != "" {
		scale = bitsAt(data, at, scaleWidth)
		at += scaleWidth
	}
	listWidth, chainWidth := f.listWidth&63, f.chainWidth&63
	for room := uint64(MaxPlaces); at <= end; {
		head := bitsAt(data, at, maxWidth)
		at += listWidth + chainWidth + 1
		list := uint32(head & (1<<listWidth - 1))
		head >>= listWidth
		length := head&(1<<chainWidth-1) + 1
		if length > room {
			break
		}
		room -= length
		for ; length > 0; length-- {
			if uint64(list) >= uint64(len(nodes)) || at > end {
				return dst, 0, errRecord
			}
			n := nodes[list]
			p := Place{List: list, Rank: uint32(bitsAt(data, at, uint64(n.width))) + 1}
			at += uint64(n.width)
			if scale != 0 {
				width := changeWidth(n.width, scale)
				p.Previous = p.Rank + uint32(unzigzag(bitsAt(data, at, width)))
				at += width
			}
			dst = append(dst, p)
			list = n.up
		}
		if head>>chainWidth&1 == 0 && at <= end {
			return dst, bytesFor(at), nil
		}
	}
	return dst, 0, errRecord
}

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

// appendEncoded encodes the places that were split last.
func (c *chainer) appendEncoded(dst []byte, withPrevious bool) []byte {
	w := bitWriter{buf: dst}
	var scale uint64
	if withPrevious {
		scale = c.scale()
		w.put(scale, scaleWidth)
	}
	places := c.ordered
	for i, chain := range c.chains {
		head := uint64(chain.length - 1)
		if i+1 < len(c.chains) {
			head |= 1 << c.chainWidth
		}
		w.put(head<<c.listWidth|uint64(chain.first), c.listWidth+c.chainWidth+1)
		for _, p := range places[:chain.length] {
			width := c.nodes[p.List].width
			w.put(uint64(p.Rank-1), uint64(width))
			if scale != 0 {
				w.put(p.change(), changeWidth(width, scale))
			}
		}
		places = places[chain.length:]
	}
	return w.pad()
}

// scale returns the least scale at which every change fits.
func (c *chainer) scale() uint64 {
	scale, any := uint64(1), uint32(0)
	for _, p := range c.ordered {
		any |= p.Previous
		if need := widthOf(p.change()); need > changeWidth(0, 0) {
			scale = max(scale, need+scaleBias-uint64(c.nodes[p.List].width))
		}
	}
	if any == 0 {
		return 0
	}
	return scale
}

func (p Place) change() uint64 { return zigzag(int64(p.Previous) - int64(p.Rank)) }
