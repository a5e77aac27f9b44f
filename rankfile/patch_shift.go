package rankfile

import (
	"math/bits"
	"slices"

	"github.com/salesrank/salesrank/internal/memory"
)

// shift says how one list changed: which of its old members were taken out, and
// where others were put in. From that follows the new index of each member that
// stayed, nearly always with one cache miss.
type shift struct {
	blocks  []shiftBlock // for each 64 old indexes, up to the list's size, and one more
	taken   uint32       // how many in all
	inserts []uint32     // who was put in, ascending: indexes of movement.inserts
	anchors []uint32     // for each of them, the old index that it goes before
}

type shiftBlock struct {
	taken         uint64
	takenBefore   uint32
	anchorsBefore uint32
	near          [8]byte // its first anchors, modulo 64; then 64s
}

func shiftBlocksFor(size uint64) uint64 { return size/64 + 2 }

func (s *shift) isTaken(index uint32) bool { return s.blocks[index/64].taken>>(index%64)&1 != 0 }

// take reports false if the member was taken already.
func (s *shift) take(index uint32) bool {
	if s.isTaken(index) {
		return false
	}
	s.blocks[index/64].taken |= 1 << (index % 64)
	s.taken++
	return true
}

// seal readies the shift for questions, once its anchors are known.
func (s *shift) seal() {
	var taken, anchors uint32
	for i := range s.blocks {
		b := &s.blocks[i]
		b.takenBefore, b.anchorsBefore, b.near = taken, anchors, [8]byte{64, 64, 64, 64, 64, 64, 64, 64}
		taken += uint32(bits.OnesCount64(b.taken))
		for ; int(anchors) < len(s.anchors) && int(s.anchors[anchors]/64) == i; anchors++ {
			if n := anchors - b.anchorsBefore; n < 8 {
				b.near[n] = byte(s.anchors[anchors] % 64)
			}
		}
	}
}

// prefetch starts to load what stayed will read, which may be in two cache lines.
func (s *shift) prefetch(index uint32) {
	b := &s.blocks[index/64]
	memory.Fetch(&b.taken)
	memory.Fetch(&b.near)
}

func (s *shift) takenBefore(index uint32) uint32 {
	b := &s.blocks[index/64]
	return b.takenBefore + uint32(bits.OnesCount64(b.taken&(1<<(index%64)-1)))
}

// stayed returns the new index of a member that was not taken.
func (s *shift) stayed(index uint32) uint32 {
	// A byte keeps its top bit through the subtraction if its anchor is not after index.
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	b := &s.blocks[index/64]
	near := uint32(bits.OnesCount64((uint64(index%64)*ones | tops - le.Uint64(b.near[:])) & tops))
	put := b.anchorsBefore + near
	if near == 8 {
		more, _ := slices.BinarySearch(s.anchors[put:s.blocks[index/64+1].anchorsBefore], index+1)
		put += uint32(more)
	}
	return index - s.takenBefore(index) + put
}

// inserted returns the new index of one who was put in, out of so many in the
// overall list. A list's own are spread about evenly among those, so the search
// starts from a guess.
func (s *shift) inserted(insert uint32, outOf int) (index uint32, ok bool) {
	from := int(uint64(insert) * uint64(len(s.inserts)) / uint64(outOf))
	to := min(from+1, len(s.inserts))
	for step := 16; from > 0 && s.inserts[from] > insert; step *= 2 {
		from, to = max(from-step, 0), from
	}
	for step := 16; to < len(s.inserts) && s.inserts[to-1] < insert; step *= 2 {
		from, to = to, min(to+step, len(s.inserts))
	}
	n, ok := slices.BinarySearch(s.inserts[from:to], insert)
	if !ok {
		return 0, false
	}
	anchor := s.anchors[from+n]
	return anchor - s.takenBefore(anchor) + uint32(from+n), true
}
