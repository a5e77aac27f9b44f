package count

import (
	"encoding/binary"
	"errors"
)

// Events, tallies and totals are held as runs of varints and length-prefixed
// texts: a few dozen bytes each, with no pointers for the collector to follow.
// A ledger stores the same bytes, so changing them changes its format.

// ErrDamaged reports bytes that this package did not write.
var ErrDamaged = errors.New("a stored record is damaged")

type text interface{ string | []byte }

func appendText[T text](dst []byte, t T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(t))), t...)
}

// A cursor reads records. Once it meets damage it is empty, and gives zeros.
type cursor[T text] struct {
	rest T
	err  error
}

func (c *cursor[T]) more() bool { return len(c.rest) > 0 }

func (c *cursor[T]) take(n uint64) (taken T) {
	if n > uint64(len(c.rest)) {
		c.rest, c.err = taken, ErrDamaged
		return taken
	}
	taken, c.rest = c.rest[:n], c.rest[n:]
	return taken
}

func (c *cursor[T]) text() T { return c.take(c.uint()) }

func (c *cursor[T]) uint() (n uint64) {
	for i := range min(len(c.rest), binary.MaxVarintLen64) {
		b := c.rest[i]
		if n |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			c.rest = c.rest[i+1:]
			return n
		}
	}
	c.rest, c.err = c.rest[:0], ErrDamaged
	return 0
}

func (c *cursor[T]) int() int64 {
	n := c.uint()
	return int64(n>>1) ^ -int64(n&1)
}
