package rankfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/salesrank/salesrank/internal/memory"
)

// indexWriter writes the records, the shard table and the positions. It holds
// one shard at a time, and four bytes for each product.
type indexWriter struct {
	out          *frameWriter
	layout       layout
	chainer      *chainer
	withPrevious bool
	record       []byte

	shard    uint64
	staged   []staged
	text     []byte // each staged record's id and body
	last     sortKey
	products uint64

	overruns []uint64
	area     []byte
	table    []byte // of shards

	offsetLow  []uint32 // by position
	offsetHigh []uint16 // nil while the records are under 4 GiB
}

type staged struct {
	hash     uint64
	position uint32
	idSize   uint32
	size     uint32 // of id and body
}

func newIndexWriter(out *frameWriter, t *tree, l layout, h Header) *indexWriter {
	return &indexWriter{
		out: out, layout: l, chainer: newChainer(t), withPrevious: h.Previous != "",
		offsetLow: memory.Scattered[uint32](int(t.ranked())),
	}
}

// add takes a product whose ranks are within their lists.
func (w *indexWriter) add(p *Product) error {
	if err := w.chainer.split(p.Places); err != nil {
		return err
	}
	return w.addChained(p, keyOf(p.ID))
}

// addChained is add for the product whose places the chainer holds.
func (w *indexWriter) addChained(p *Product, key sortKey) error {
	w.record = w.chainer.appendRecord(w.record[:0], p, w.withPrevious)
	_, err := w.addRecord(key, w.record, w.chainer.overallRank(p.Places)-1)
	return err
}

// addRecord takes a product's id and body, and returns its position. One that
// comes with noPosition, having no overall rank, gets the next after all those.
func (w *indexWriter) addRecord(key sortKey, record []byte, position uint32) (uint32, error) {
	if len(key.id) == 0 || key.compare(w.last) <= 0 {
		return 0, errors.New("it is empty, repeated or out of order")
	}
	if position == noPosition {
		if position = uint32(len(w.offsetLow)); position == MaxProducts {
			return 0, fmt.Errorf("there are more than %d products, which is the limit", MaxProducts)
		}
		w.offsetLow = append(w.offsetLow, 0)
	}
	for w.shard < w.layout.shardOf(key.hash) {
		w.endShard()
	}
	w.text = append(w.text, record...)
	w.staged = append(w.staged, staged{key.hash, position, uint32(len(key.id)), uint32(len(record))})
	w.last = sortKey{key.hash, w.text[len(w.text)-len(record):][:len(key.id)]}
	w.products++
	return position, nil
}

// shape chooses the staged shard's id size, buckets and stride.
func (w *indexWriter) shape() shard {
	if len(w.staged) == 0 {
		return shard{buckets: 1}
	}
	s := shard{idSize: uint64(w.staged[0].idSize)}
	if slices.ContainsFunc(w.staged, func(r staged) bool { return uint64(r.idSize) != s.idSize }) {
		s.idSize = 0
	}
	size := uint64(len(w.text))
	var prefix [2 * binary.MaxVarintLen32]byte
	for _, r := range w.staged {
		size += uint64(len(r.appendPrefix(prefix[:0], &s)))
	}
	room := size * 100 / w.layout.fill
	s.stride = max(min(room*w.layout.perBucket/100/uint64(len(w.staged)), room), 1)
	s.buckets = room / s.stride
	return s
}

func (r staged) appendPrefix(b []byte, s *shard) []byte {
	if s.idSize != 0 {
		return binary.AppendUvarint(b, uint64(r.size))
	}
	idSizeBytes := (widthOf(uint64(r.idSize)) + 6) / 7
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(r.size)+idSizeBytes), uint64(r.idSize))
}

// endShard lays out the staged records and writes them.
func (w *indexWriter) endShard() {
	s := w.shape()
	area, overruns, text := w.area[:0], w.overruns[:0], w.text
	// reach starts every bucket up to the given one.
	reach := func(bucket uint64) {
		for next := uint64(len(overruns)); next <= bucket; next++ {
			home := next * s.stride
			if gap := int(home) - len(area); gap > 0 {
				area = append(area, make([]byte, gap)...)
			}
			overruns = append(overruns, uint64(len(area))-home)
		}
	}
	for i := range w.staged {
		r := &w.staged[i]
		reach(w.layout.bucketOf(r.hash, s.buckets))
		r.hash = uint64(len(area)) // from here on, its offset
		area, text = append(r.appendPrefix(area, &s), text[:r.size]...), text[r.size:]
	}
	reach(s.buckets)

	s.width = widthOf(slices.Max(overruns))
	table := bitWriter{buf: w.text[:0]}
	for _, overrun := range overruns {
		table.put(overrun, s.width)
	}
	w.out.write(table.pad())
	for _, r := range w.staged {
		w.setOffset(r.position, w.out.size+r.hash)
	}
	w.out.write(area)
	w.table = appendNumbers(w.table, s.buckets, s.stride, s.width, s.idSize, uint64(len(area)))
	w.area, w.overruns, w.staged, w.text = area, overruns, w.staged[:0], w.text[:0]
	w.shard++
}

func (w *indexWriter) setOffset(position uint32, offset uint64) {
	w.offsetLow[position] = uint32(offset)
	if high := uint16(offset >> 32); high > 0 {
		w.offsetHigh = append(w.offsetHigh, make([]uint16, len(w.offsetLow)-len(w.offsetHigh))...)
		w.offsetHigh[position] = high
	}
}

// finish writes the last shards, the shard table and the positions.
func (w *indexWriter) finish() {
	for w.shard < 1<<w.layout.shardBits {
		w.endShard()
	}
	width := widthOf(w.out.size)
	w.out.endSection(tagRecords)
	w.out.section(tagShards, append(appendNumbers(w.layout.append(nil), w.products), w.table...))

	offsets := bitWriter{buf: w.area[:0]}
	for position, low := range w.offsetLow {
		offset := uint64(low)
		if position < len(w.offsetHigh) {
			offset |= uint64(w.offsetHigh[position]) << 32
		}
		offsets.put(offset, width)
		if position%(1<<14) == 1<<14-1 { // a multiple of 8, so nothing is padded
			w.out.write(offsets.drain())
		}
	}
	w.out.section(tagPositions, offsets.pad())
}
