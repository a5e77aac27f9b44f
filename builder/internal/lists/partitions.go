package lists

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/parallel"
	"github.com/salesrank/salesrank/rankfile"
)

// Rows are kept partitioned by product, each with its length before it.

func partitionOf(product []byte) int { return records.PartitionOf(rankfile.Hash(product)) }

func (b *build) newPartitions() *records.Partitions {
	return &records.Partitions{Store: records.Store{Budget: b.budget}}
}

// A rowWriter adds rows to partitions from one goroutine.
type rowWriter struct{ *records.Writer }

func (w *rowWriter) add(r *row) error {
	start := len(w.Buffer())
	buffer := r.appendTo(append(w.Buffer(), 0))
	if size := len(buffer) - start - 1; size < 0x80 {
		buffer[start] = byte(size)
	} else {
		buffer = slices.Replace(buffer, start, start+1, binary.AppendUvarint(nil, uint64(size))...)
	}
	return w.Add(rankfile.Hash(r.product), buffer)
}

// eachRowIn visits a partition's rows. A row's texts last until visit returns.
func (b *build) eachRowIn(partition int, buffer *[]byte, visit func(*row)) error {
	return b.rows.Read(partition, buffer, func(chunk []byte) { eachRow(chunk, visit) })
}

func eachRow(data []byte, visit func(*row)) {
	for r := new(row); len(data) > 0; visit(r) {
		var record []byte
		record, data = records.CutText(data)
		r.decode(record)
	}
}

// split cuts a partition by the next bits of the hash into pieces that can be
// grouped within a core's own cache. It reuses the memory of pieces.
func (b *build) split(partition int, buffer *[]byte, pieces [][]byte) ([][]byte, error) {
	const pieceBytes, mostBits = 128 << 10, 10
	pieceBits := min(bits.Len(uint(b.rows.Size(partition)/pieceBytes)), mostBits)
	pieces = slices.Grow(pieces[:0], 1<<pieceBits)[:1<<pieceBits]
	for i := range pieces {
		pieces[i] = pieces[i][:0]
	}
	return pieces, b.rows.Read(partition, buffer, func(data []byte) {
		for len(data) > 0 {
			record, rest := records.CutText(data)
			piece := &pieces[rankfile.Hash(productOf(record))<<records.Bits>>(64-pieceBits)]
			*piece, data = append(*piece, data[:len(data)-len(rest)]...), rest
		}
	})
}

// eachPartition shares the partitions among the workers.
func (b *build) eachPartition(ctx context.Context, stage string, visit func(worker, partition int) error) error {
	return parallel.Each(ctx, b.workers, records.Count, func(worker, partition int) error {
		b.Progress(stage, int64(partition), records.Count)
		return visit(worker, partition)
	})
}
