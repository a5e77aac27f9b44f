package catalog

import (
	"bytes"
	"slices"

	"github.com/salesrank/salesrank/internal/memory"
	"github.com/salesrank/salesrank/rankfile"
)

// shardsASlab is how many shards cut their chunks from one slab. Slabs are large
// enough for huge pages, yet are freed one by one as the shards are indexed.
const shardsASlab = 64

// A stage collects one goroutine's facts by shard, in chunks that are never copied.
type stage struct {
	// held is the last fact, if it has only an id and categories: where a file
	// has a row for each category, the next is often about the same product.
	held fact

	records []byte // waiting to be scattered
	waiting []waiting

	open  [shards][]byte
	full  [shards][][]byte
	slabs [shards / shardsASlab]slab
}

type waiting struct{ shard, size uint32 }

func (s *stage) add(f *fact) {
	switch h := &s.held; {
	case f.flags != 0 || len(f.parent) > 0 || len(f.title) > 0 || len(f.categories) == 0:
		s.encode(f)
	case bytes.Equal(f.id, h.id) && len(h.categories) < 16:
		for _, category := range f.categories {
			if !slices.Contains(h.categories, category) {
				h.categories = append(h.categories, category)
			}
		}
	default:
		s.release()
		h.id, h.categories = append(h.id, f.id...), append(h.categories, f.categories...)
	}
}

func (s *stage) release() {
	if h := &s.held; len(h.id) > 0 {
		s.encode(h)
		h.id, h.categories = h.id[:0], h.categories[:0]
	}
}

func (s *stage) encode(f *fact) {
	start := len(s.records)
	s.records = f.appendRecord(s.records)
	number, _ := shardOf(rankfile.Hash(f.id))
	if s.waiting = append(s.waiting, waiting{uint32(number), uint32(len(s.records) - start)}); len(s.records) >= 4<<10 {
		s.scatter()
	}
}

// scatter moves the waiting records to their shards. The end of a chunk is
// seldom in the cache, and in so tight a loop the misses overlap.
func (s *stage) scatter() {
	const largestChunk = 16 << 10
	records := s.records
	for _, w := range s.waiting {
		chunk, size := &s.open[w.shard], int(w.size)
		if cap(*chunk)-len(*chunk) < size {
			s.full[w.shard] = append(s.full[w.shard], *chunk)
			*chunk = s.slabs[w.shard/shardsASlab].cut(max(size, min(2*cap(*chunk), largestChunk)))
		}
		*chunk, records = append(*chunk, records[:size]...), records[size:]
	}
	s.records, s.waiting = s.records[:0], s.waiting[:0]
}

// flush comes between the last add and the first take.
func (s *stage) flush() {
	s.release()
	s.scatter()
	clear(s.slabs[:])
}

// take moves a shard's records to the end of dst.
func (s *stage) take(dst []byte, number int) []byte {
	for _, chunk := range s.full[number] {
		dst = append(dst, chunk...)
	}
	dst = append(dst, s.open[number]...)
	s.full[number], s.open[number] = nil, nil
	return dst
}

// A slab hands out chunks from blocks that grow with what it has given.
type slab struct {
	rest  []byte
	given int
}

func (s *slab) cut(size int) (empty []byte) {
	const largestBlock = 8 << 20
	if len(s.rest) < size {
		s.rest = memory.Scattered[byte](max(size, min(s.given, largestBlock)))
	}
	empty, s.rest, s.given = s.rest[:0:size], s.rest[size:], s.given+size
	return empty
}
