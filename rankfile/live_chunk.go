package rankfile

import "github.com/salesrank/salesrank/internal/memory"

// A chunk is a stretch of a live list, in one cache line. Its steps are the offsets at which
// a member is taken out or a mover put in. Most are near the top of a list, so for most
// products a chunk's last few are enough, and it holds those itself.
type chunk struct {
	*edits
	shift      int32 // how many the chunks before it put in, less those that they took out
	gain       int32 // the same for this one
	generation uint32

	nearFrom uint32    // near has every step from this offset on
	near     [5]uint64 // four steps in each: an offset, with isTaken unless it is an anchor; or 0
}

const isTaken = 1 << 15

type edits struct {
	taken   []uint16 // offsets in the chunk, ascending
	anchors []uint16 // for each mover, the offset of the base's member that it goes before
	movers  []*mover // best first
}

var untouched = chunk{edits: new(edits)}

// summarize brings a chunk's own fields up to date with its edits.
func (c *chunk) summarize() {
	c.gain, c.near = int32(len(c.anchors)-len(c.taken)), [len(c.near)]uint64{}
	taken, anchors := c.taken, c.anchors
	last := func(offsets []uint16) int {
		if len(offsets) == 0 {
			return -1
		}
		return int(offsets[len(offsets)-1])
	}
	for i := 0; i < 4*len(c.near) && len(taken)+len(anchors) > 0; i++ {
		step := last(anchors)
		if last(taken) > step {
			step, taken = last(taken)|isTaken, taken[:len(taken)-1]
		} else {
			anchors = anchors[:len(anchors)-1]
		}
		c.near[i/4] |= uint64(step) << (i % 4 * 16)
	}
	c.nearFrom = uint32(max(last(taken), last(anchors)) + 1)
}

// gainAt returns what is added to the index of the base's member at an offset, and whether it was taken out.
func (c *chunk) gainAt(offset uint32) (gain uint32, taken bool) {
	if offset < c.nearFrom {
		before := below(c.taken, offset)
		return uint32(c.shift) - before + below(c.anchors, offset+1), int(before) < len(c.taken) && uint32(c.taken[before]) == offset
	}
	// Each of these counts in four lanes. The sum carries into chunkSize for a step after the offset.
	const eachLane = 0x0001_0001_0001_0001
	var after, takenAfter, takenFromHere uint64
	for _, steps := range &c.near {
		sums, takenOnes := steps+uint64(chunkSize-1-offset)*eachLane, steps/isTaken&eachLane
		after += sums >> chunkBits & eachLane
		takenAfter += sums >> chunkBits & takenOnes
		takenFromHere += (sums + eachLane) >> chunkBits & takenOnes
	}
	total := func(lanes uint64) uint32 { return uint32(lanes * eachLane >> 48) }
	return uint32(c.shift+c.gain) - total(after) + 2*total(takenAfter), takenFromHere != takenAfter
}

// prefetch starts to load what a search of the edits reads first.
func (e *edits) prefetch() {
	for _, offsets := range [...][]uint16{e.taken, e.anchors} {
		n := uint64(len(offsets))
		memory.FetchAll(offsets, []uint64{n / 2, n / 4, n * 3 / 4, n / 8, n * 3 / 8, n * 5 / 8, n * 7 / 8}[:min(n/16+1, 7)])
	}
}
