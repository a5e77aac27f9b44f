package lists

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/salesrank/salesrank/internal/parallel"
	"github.com/salesrank/salesrank/rankfile"
)

// With this many, the ends of a worker's chunks still fit in the cache.
const (
	partitionBits = 10
	partitions    = 1 << partitionBits
)

func partitionOf(product []byte) int { return int(rankfile.Hash(product) >> (64 - partitionBits)) }

// pile holds rows, partitioned by product and in no order within a partition.
// Each has its length before it.
type pile struct {
	store
	mu     sync.Mutex
	chunks [partitions][]chunk
}

func newPile(b *budget) *pile { return &pile{store: store{budget: b}} }

// piler adds rows to a pile from one goroutine.
type piler struct {
	pile    *pile
	records []byte // waiting to be scattered
	waiting []waiting
	buffers [partitions][]byte
}

type waiting struct{ partition, size uint32 }

func (p *piler) add(r *row) error {
	start := len(p.records)
	p.records = r.appendTo(p.records)
	p.waiting = append(p.waiting, waiting{uint32(partitionOf(r.product)), uint32(len(p.records) - start)})
	if len(p.records) < 8<<10 {
		return nil
	}
	return p.scatter()
}

// scatter moves the waiting records to their partitions. The end of a buffer is
// seldom in the cache, and in so tight a loop the misses overlap.
func (p *piler) scatter() error {
	records := p.records
	for _, w := range p.waiting {
		buffer := &p.buffers[w.partition]
		if len(*buffer)+binary.MaxVarintLen16+int(w.size) > cap(*buffer) {
			if err := p.makeRoom(int(w.partition)); err != nil {
				return err
			}
		}
		*buffer = appendText(*buffer, records[:w.size])
		records = records[w.size:]
	}
	p.records, p.waiting = p.records[:0], p.waiting[:0]
	return nil
}

// makeRoom grows a partition's first chunk, so that a small input stays small,
// and starts another when one is full.
func (p *piler) makeRoom(partition int) error {
	size, old := p.pile.budget.chunkSize, p.buffers[partition]
	if cap(old) < size {
		p.buffers[partition] = append(make([]byte, 0, min(max(8*cap(old), 64), size)), old...)
		return nil
	}
	if len(old) > 0 {
		if err := p.put(partition); err != nil {
			return err
		}
	}
	if p.buffers[partition] == nil {
		p.buffers[partition] = make([]byte, 0, size)
	}
	return nil
}

func (p *piler) put(partition int) error {
	c, spare, err := p.pile.put(p.buffers[partition])
	if err != nil {
		return err
	}
	p.buffers[partition] = spare
	p.pile.mu.Lock()
	defer p.pile.mu.Unlock()
	p.pile.chunks[partition] = append(p.pile.chunks[partition], c)
	return nil
}

func (p *piler) flush() error {
	if err := p.scatter(); err != nil {
		return err
	}
	for partition, buffer := range &p.buffers {
		if len(buffer) > 0 {
			if err := p.put(partition); err != nil {
				return err
			}
		}
		p.buffers[partition] = nil
	}
	return nil
}

// each visits a partition's rows. A row's texts last until visit returns.
func (p *pile) each(partition int, buffer *[]byte, visit func(*row)) error {
	for _, c := range p.chunks[partition] {
		data, err := p.get(c, buffer)
		if err != nil {
			return err
		}
		eachRow(data, visit)
	}
	return nil
}

func eachRow(data []byte, visit func(*row)) {
	for r := new(row); len(data) > 0; visit(r) {
		var record []byte
		record, data = cutText(data)
		r.decode(record)
	}
}

// split cuts a partition by the next bits of the hash into pieces that can be
// grouped within a core's own cache. It reuses the memory of pieces.
func (p *pile) split(partition int, buffer *[]byte, pieces [][]byte) ([][]byte, error) {
	const pieceBytes, mostBits = 128 << 10, 10
	size := 0
	for _, c := range p.chunks[partition] {
		size += c.size
	}
	pieceBits := min(bits.Len(uint(size/pieceBytes)), mostBits)
	pieces = slices.Grow(pieces[:0], 1<<pieceBits)[:1<<pieceBits]
	for i := range pieces {
		pieces[i] = pieces[i][:0]
	}
	for _, c := range p.chunks[partition] {
		data, err := p.get(c, buffer)
		if err != nil {
			return nil, err
		}
		for len(data) > 0 {
			record, rest := cutText(data)
			piece := &pieces[rankfile.Hash(productOf(record))<<partitionBits>>(64-pieceBits)]
			*piece, data = append(*piece, data[:len(data)-len(rest)]...), rest
		}
	}
	return pieces, nil
}

// evict moves the chunks that are in memory to disk.
func (p *pile) evict() (err error) {
	for _, chunks := range &p.chunks {
		for i, c := range chunks {
			if c.data == nil {
				continue
			}
			if chunks[i], err = p.spill(c.data); err != nil {
				return err
			}
		}
	}
	p.budget.free.Add(p.inMemory.Swap(0))
	return nil
}

// eachPartition shares the partitions among the workers.
func (b *build) eachPartition(ctx context.Context, stage string, visit func(worker, partition int) error) error {
	return parallel.Each(ctx, b.workers, partitions, func(worker, partition int) error {
		b.Progress(stage, int64(partition), partitions)
		return visit(worker, partition)
	})
}
