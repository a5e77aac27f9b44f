package rankfile

import (
	"encoding/binary"
	"math/bits"
)

var le = binary.LittleEndian

// maxWidth is the widest field that one unaligned 64-bit load can read.
const maxWidth = 56

// bitsAt reads a field that starts at a bit offset. It loads eight bytes, which
// is safe for any offset up to the end of a section, since the trailer follows.
func bitsAt(data []byte, at, width uint64) uint64 {
	i := at >> 3
	return le.Uint64(data[i:i+8:i+8]) >> (at & 7) & (1<<(width&63) - 1)
}

// widthOf returns the bits needed for the values 0 to most.
func widthOf(most uint64) uint64 { return uint64(bits.Len64(most)) }

// widthBelow returns the bits needed for the values 0 to n-1.
func widthBelow(n uint64) uint64 { return widthOf(max(n, 1) - 1) }

func bytesFor(bits uint64) uint64 { return (bits + 7) / 8 }

func zigzag(v int64) uint64   { return uint64(v<<1 ^ v>>63) }
func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

// bitWriter appends fields to buf, lowest bit first.
type bitWriter struct {
	buf     []byte
	pending uint64
	used    uint64 // bits of pending, below 64
}

func (w *bitWriter) put(v, width uint64) {
	w.pending |= v << (w.used & 63)
	if w.used += width; w.used >= 64 {
		w.buf = le.AppendUint64(w.buf, w.pending)
		w.used -= 64
		w.pending = v >> ((width - w.used) & 63)
	}
}

// pad completes the last byte and returns all that was written.
func (w *bitWriter) pad() []byte {
	end := len(w.buf) + int(bytesFor(w.used))
	w.buf = le.AppendUint64(w.buf, w.pending)[:end]
	w.pending, w.used = 0, 0
	return w.buf
}

// drain pads, returns the bytes, and starts again in the same memory.
func (w *bitWriter) drain() []byte {
	b := w.pad()
	w.buf = b[:0]
	return b
}

// decoder reads byte-aligned fields. After a field that is cut off or out of
// range, bad is set and every later field is zero.
type decoder struct {
	rest []byte
	bad  bool
}

func (d *decoder) fail() { d.rest, d.bad = nil, true }

// number reads a varint of at most the given value.
func (d *decoder) number(most uint64) uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 || v > most {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// count reads the number of items that follow, each of at least minBytes, so
// that a damaged count cannot cause a large allocation.
func (d *decoder) count(minBytes int) int {
	return int(d.number(uint64(len(d.rest) / minBytes)))
}

func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.fail()
		return nil
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) bytes() []byte { return d.take(d.count(1)) }
func (d *decoder) text() string  { return string(d.bytes()) }

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, v := range numbers {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

func appendText[Text string | []byte](b []byte, text Text) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}
