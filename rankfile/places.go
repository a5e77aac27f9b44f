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

// changeField describes the field for a change, which is stored plus half the field's range.
type changeField struct {
	width      uint64
	mask, half uint32
}

// changeFields is indexed by a rank's width plus the scale.
var changeFields = func() (fields [128]changeField) {
	for i := range fields {
		width := min(max(i-scaleBias, leastChangeWidth), 31)
		fields[i] = changeField{uint64(width), 1<<width - 1, 1 << (width - 1)}
	}
	return fields
}()

var errRecord = corrupt("a product's record is malformed")

// appendPlaces decodes the places that start body, and returns where they end.
// Their list numbers are sound, but their ranks may be out of range.
func (f *File) appendPlaces(dst []Place, body span) ([]Place, uint64, error) {
	at, end := body.start*8, body.end*8
	var scale uint32
	if f.header.Previous != "" {
		scale = uint32(f.raw.Bits(at)) % (1 << scaleWidth)
		at += scaleWidth
	}
	for most := len(dst) + MaxPlaces; at <= end; {
		head := f.raw.Bits(at)
		first := uint32(head) & (1<<(f.listWidth&31) - 1)
		head >>= f.listWidth & 63
		from := len(dst)
		to := from + int(head&(1<<(f.chainWidth&63)-1)) + 1
		if to > most {
			break
		}
		dst = slices.Grow(dst, to-from)[:to]
		at = f.readChain(dst[from:], first, scale, at+f.listWidth+f.chainWidth+1, end)
		if head>>(f.chainWidth&63)&1 == 0 && at <= end {
			return dst, bytesFor(at), nil
		}
	}
	return dst, 0, errRecord
}

// readChain returns the bit after the chain, which is past end if the chain is
// malformed. It is the innermost loop of a lookup.
func (f *File) readChain(chain []Place, list, scale uint32, at, end uint64) uint64 {
	raw, links := f.raw, f.links
	for i := range chain {
		if uint64(list) >= uint64(len(links)) || at > end {
			return math.MaxUint64
		}
		p, link := &chain[i], links[list]
		p.List, list = list, link.up()
		p.Rank, p.Previous = uint32(raw.Bits(at))&(1<<link.width()-1)+1, 0
		at += uint64(link.width())
		if scale != 0 {
			field := &changeFields[(link.width()+scale)%128]
			p.Previous = uint32(raw.Bits(at))&field.mask - field.half + p.Rank
			at += field.width
		}
	}
	return at
}
