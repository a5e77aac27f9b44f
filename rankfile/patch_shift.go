package rankfile

import (
	"math/bits"
	"slices"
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
		for int(anchors) < len(s.anchors) && int(s.anchors[anchors]/64) < i {
			anchors++
		}
		s.blocks[i].takenBefore, s.blocks[i].anchorsBefore = taken, anchors
		taken += uint32(bits.OnesCount64(s.blocks[i].taken))
	}
}

func (s *shift) takenBefore(index uint32) uint32 {
	b := &s.blocks[index/64]
	return b.takenBefore + uint32(bits.OnesCount64(b.taken&(1<<(index%64)-1)))
}

// stayed returns the new index of a member that was not taken.
func (s *shift) stayed(index uint32) uint32 {
	put, end := s.blocks[index/64].anchorsBefore, s.blocks[index/64+1].anchorsBefore
	if put != end {
		n, _ := slices.BinarySearch(s.anchors[put:end], index+1)
		put += uint32(n)
	}
	return index - s.takenBefore(index) + put
}

// inserted returns the new index of one who was put in.
func (s *shift) inserted(insert uint32) (index uint32, ok bool) {
	n, ok := slices.BinarySearch(s.inserts, insert)
	if !ok {
		return 0, false
	}
	return s.anchors[n] - s.takenBefore(s.anchors[n]) + uint32(n), true
}
