package rankfile

import (
	"math"
	"slices"
)

// A product's places are a string of bits:
//
//	scale   6 bits, if the file has previous ranks; 0 if this product has none
//	chains  each: first list, length-1, whether another chain follows,
//	        then for that list and its next ancestors: rank-1, change
//
// A product in a leaf is nearly always in the leaf's ancestors, so one chain
// names them all. A rank takes the bits that its list's size needs. Its change,
// previous-rank, takes that many plus the scale, since a product that did not
// sell slips by about the same share of every list.
const (
	scaleWidth = 6
	scaleBias  = 32

	leastChangeWidth = 3
)

// A placeField describes a rank and its change, which is stored plus half its field's range.
type placeField struct {
	width                uint32 // of both
	rankMask, changeMask uint32
	half                 uint32
}

// placeFields is indexed by the scale, and by a rank's width.
var placeFields = func() (fields [1 << scaleWidth][32]placeField) {
	for width := range uint32(32) {
		fields[0][width] = placeField{width: width, rankMask: 1<<width - 1}
		for scale := 1; scale < len(fields); scale++ {
			change := uint32(min(max(int(width)+scale-scaleBias, leastChangeWidth), 31))
			fields[scale][width] = placeField{width + change, 1<<width - 1, 1<<change - 1, 1 << (change - 1)}
		}
	}
	return fields
}()

var errRecord = corrupt("a product's record is malformed")

// readScale returns the fields that a record's scale chooses, and the bit at which its chains start.
func (f *File) readScale(body uint64) (*[32]placeField, uint64) {
	if f.header.Previous == "" {
		return &placeFields[0], body * 8
	}
	return &placeFields[f.raw.Word(body)%(1<<scaleWidth)], body*8 + scaleWidth
}

// appendPlaces decodes the places that start body, and returns where they end.
func (f *File) appendPlaces(dst []Place, body span) ([]Place, uint64, error) {
	fields, at := f.readScale(body.start)
	first, end := len(dst), body.end*8
	for at <= end {
		head := f.raw.Bits(at)
		list := uint32(head) & (1<<(f.listWidth&31) - 1)
		head >>= f.listWidth & 63
		from := len(dst)
		to := from + int(head&(1<<(f.chainWidth&63)-1)) + 1
		if to > first+MaxPlaces {
			break
		}
		dst = slices.Grow(dst, to-from)[:to]
		at = f.readChain(dst[from:], list, fields, at+f.headWidth(), end)
		if head>>(f.chainWidth&63)&1 != 0 {
			continue
		} else if at > end {
			break
		}
		return dst, bytesFor(at), nil
	}
	return dst, 0, errRecord
}

// readChain returns the bit after the chain, which is past end if the chain is malformed.
// It is the innermost loop of a lookup, and its check of each rank also starts to load the
// node that a badge needs next.
func (f *File) readChain(chain []Place, list uint32, fields *[32]placeField, at, end uint64) uint64 {
	for i := range chain {
		if uint64(list) >= uint64(len(f.links)) || at > end {
			return math.MaxUint64
		}
		p, link := &chain[i], f.links[list]
		field, bits := &fields[link.width()], f.raw.Bits(at)
		rank := uint32(bits)&field.rankMask + 1
		if bits >>= link.width(); field.width > maxWidth {
			bits = f.raw.Bits(at + uint64(link.width()))
		}
		previous := (uint32(bits)&field.changeMask - field.half + rank) * (field.changeMask & 1)
		if rank > f.nodes[list].size || previous > MaxProducts {
			return math.MaxUint64
		}
		p.List, p.Rank, p.Previous = list, rank, previous
		list, at = link.up(), at+uint64(field.width)
	}
	return at
}

// overallPosition is a short way to a product's position, if its first chain ends in overall.
func (f *File) overallPosition(body span) (position uint32, ok bool) {
	fields, at := f.readScale(body.start)
	head, links := f.raw.Bits(at), f.links
	list, below := uint32(head)&(1<<(f.listWidth&31)-1), head>>(f.listWidth&63)&(1<<(f.chainWidth&63)-1)
	for at += f.headWidth(); below > 0 && uint64(list) < uint64(len(links)); below-- {
		list, at = links[list].up(), at+uint64(fields[links[list].width()].width)
	}
	if list != f.overall || list == noList || at > body.end*8 {
		return 0, false
	}
	position = uint32(f.raw.Bits(at)) & fields[links[list].width()].rankMask
	return position, uint64(position) < f.ranked()
}
