package rankfile

import (
	"github.com/salesrank/salesrank/internal/memory"
)

// shift says how one list changed: which of its old members were taken out, and
// where others were put in. From that follows the new index of each member that
// stayed, nearly always with one cache miss and no branch.
type shift struct {
	taken   []uint32 // old indexes, ascending
	inserts []uint32 // who was put in, ascending: indexes of movement.inserts
	anchors []uint32 // for each of them, the old index that it goes before

	blocks    []shiftBlock // for each 2^blockBits old indexes, up to the list's size, and one more
	blockBits uint32       // at most 7, so that an offset in a block leaves a byte's top bit free
}

type shiftBlock struct {
	// The offsets in the block of up to four members that were taken, and in the high
	// half of up to four anchors. The other bytes are 128. It is 0 if there are more.
	near                       uint64
	takenBefore, anchorsBefore uint32
}

// The lowest and the highest bit of each byte.
const eachByte, eachTop = 0x0101010101010101, 0x8080808080808080

// blockBitsFor returns the size of block in which few of so many steps share one.
func blockBitsFor(members, steps uint64) uint32 {
	return uint32(min(max(widthOf(members/(steps+1))+1, 4), 7))
}

// seal fills in the blocks, once those taken and the anchors are known.
func (s *shift) seal() {
	taken, anchors := 0, 0
	for i := range s.blocks {
		b := shiftBlock{eachTop, uint32(taken), uint32(anchors)}
		first, end := uint32(i)<<s.blockBits, uint32(i+1)<<s.blockBits
		for ; taken < len(s.taken) && s.taken[taken] < end; taken++ {
			b.note(uint32(taken)-b.takenBefore, 0, s.taken[taken]-first)
		}
		for ; anchors < len(s.anchors) && s.anchors[anchors] < end; anchors++ {
			b.note(uint32(anchors)-b.anchorsBefore, 32, s.anchors[anchors]-first)
		}
		s.blocks[i] = b
	}
}

// note sets the nth byte of a half of near.
func (b *shiftBlock) note(n, half, offset uint32) {
	if n >= 4 || b.crowded() {
		b.near = 0
	} else {
		b.near ^= uint64(0x80|offset) << (half + 8*n)
	}
}

func (b *shiftBlock) crowded() bool { return b.near == 0 }

// gain returns what is added to the index of the member at an offset, unless the block is crowded.
func (b *shiftBlock) gain(offset uint32) uint32 {
	// A byte keeps its top bit through the subtraction if it is not after the offset.
	// The multiplication counts the anchors that are not, and the taken that are.
	counted := ((uint64(offset)*eachByte|eachTop)-b.near)&eachTop ^ eachTop>>32
	return b.anchorsBefore - b.takenBefore + uint32(counted>>7*eachByte>>56) - 4
}

// hasTaken reports whether the member at an offset was taken, unless the block is crowded.
func (b *shiftBlock) hasTaken(offset uint32) bool {
	differences := b.near ^ uint64(offset)*eachByte
	return (differences-eachByte)&^differences&(eachTop>>32) != 0
}

// prefetch starts to load what stayed reads for an index in a block.
func (s *shift) prefetch(b *shiftBlock) {
	memory.FetchAll(s.taken, []uint64{uint64(b.takenBefore)})
	memory.FetchAll(s.anchors, []uint64{uint64(b.anchorsBefore)})
}

// takenBefore returns how many members before an old index were taken, and whether that one was.
func (s *shift) takenBefore(index uint32) (n uint32, taken bool) {
	b := s.blocks[index>>s.blockBits:]
	n = b[0].takenBefore + below(s.taken[b[0].takenBefore:b[1].takenBefore], index)
	return n, n < b[1].takenBefore && s.taken[n] == index
}

// stayed returns the new index of a member that was not taken.
func (s *shift) stayed(index uint32) uint32 {
	b := s.blocks[index>>s.blockBits:]
	taken, _ := s.takenBefore(index)
	return index - taken + b[0].anchorsBefore + below(s.anchors[b[0].anchorsBefore:b[1].anchorsBefore], index+1)
}

// allStayed is stayed for each of the indexes, in place.
func (s *shift) allStayed(indexes []uint32) {
	blocks, bits := s.blocks, s.blockBits&31
	for i, index := range indexes {
		if b := &blocks[index>>bits]; b.crowded() {
			indexes[i] = s.stayed(index)
		} else {
			indexes[i] = index + b.gain(index&(1<<bits-1))
		}
	}
}
