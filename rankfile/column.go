package rankfile

import (
	"fmt"
	"math"
	"slices"
)

// A column holds a number for each position, 0 for none. Neighbours in the
// overall order have close or equal figures, so each block of 128 is stored as
// differences from its least value. After the blocks, an entry for each gives
// that value, and the block's offset<<8 | width.
const (
	blockValues    = 128
	blockEntrySize = 16
)

func entriesSize(values uint64) uint64 {
	return (values + blockValues - 1) / blockValues * blockEntrySize
}

func storedKey(p *Product) uint32 {
	if !p.HasKey {
		return 0
	}
	if p.Key == 0 { // of either sign
		return 1
	}
	return math.Float32bits(p.Key) + 1
}

func storedUnits(p *Product) uint64 {
	if !p.HasUnits {
		return 0
	}
	return p.Units + 1
}

// column is where a column's blocks are; their entries follow. An absent
// column is zero, and so are all its values.
type column span

func (f *File) openColumn(tag string) (column, error) {
	s, ok := f.section(tag)
	if !ok {
		return column{}, nil
	}
	entries := entriesSize(f.products)
	if s.size() < entries {
		return column{}, corrupt("section %s is cut short", sectionName(tag))
	}
	return column{s.start, s.end - entries}, nil
}

var errColumn = corrupt("the sales figures are malformed")

func (c column) entry(position uint64) uint64 { return c.end + position/blockValues*blockEntrySize }

func (c column) at(data []byte, position uint64) (uint64, error) {
	if c.end == 0 {
		return 0, nil
	}
	entry := data[c.entry(position):][:blockEntrySize]
	least, block := le.Uint64(entry), le.Uint64(entry[8:])
	width := block & 0xff
	at := (c.start+block>>8)*8 + position%blockValues*width
	if width > maxWidth || at+width > c.end*8 {
		return 0, errColumn
	}
	return least + bitsAt(data, at, width), nil
}

// columnWriter writes values whose differences fit maxWidth.
type columnWriter struct {
	out     *frameWriter
	block   []uint64
	packed  bitWriter
	entries []byte
}

func newColumnWriter(out *frameWriter, values uint64) *columnWriter {
	return &columnWriter{out: out, entries: make([]byte, 0, entriesSize(values))}
}

func (w *columnWriter) add(value uint64) {
	if w.block = append(w.block, value); len(w.block) == blockValues {
		w.endBlock()
	}
}

func (w *columnWriter) endBlock() {
	least := slices.Min(w.block)
	width := widthOf(slices.Max(w.block) - least)
	w.entries = le.AppendUint64(le.AppendUint64(w.entries, least), w.out.size<<8|width)
	for _, value := range w.block {
		w.packed.put(value-least, width)
	}
	w.out.write(w.packed.drain())
	w.block = w.block[:0]
}

func (w *columnWriter) finish(tag string) {
	if len(w.block) > 0 {
		w.endBlock()
	}
	w.out.section(tag, w.entries)
}

// Key returns the key of the product at a position, or 0 if it has none. A row's score
// is that over the divisor, rounded.
func (f *File) Key(position uint32) (float32, error) {
	if uint64(position) >= f.products {
		return 0, fmt.Errorf("there is no position %d among %d", position, f.products)
	}
	stored, err := f.keys.at(f.data, uint64(position))
	return math.Float32frombits(uint32(max(stored, 1) - 1)), err
}
