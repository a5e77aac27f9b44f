package workload

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
)

// A Spelling is a way of writing product ids. It is a flag.Value.
type Spelling int

// No spelling says anything about a product's rank or category.
const (
	ASIN    Spelling = iota // B0 and eight of 0-9A-Z
	Decimal                 // up to ten digits
	UUID
)

var spellings = []string{"asin", "decimal", "uuid"}

func (s Spelling) String() string { return spellings[s] }

// Set parses what String returns.
func (s *Spelling) Set(name string) error {
	i := slices.Index(spellings, name)
	if i < 0 {
		return fmt.Errorf("%q is not one of %v", name, spellings)
	}
	*s = Spelling(i)
	return nil
}

// AppendID appends the id of the nth product. No two products share one.
func (s *Shop) AppendID(dst []byte, n int) []byte {
	switch s.config.IDs {
	case Decimal:
		return strconv.AppendUint(dst, permute(uint64(n), s.idKey, 32), 10)
	case UUID:
		return appendUUID(dst, stream(s.idKey+uint64(n)))
	default:
		return appendASIN(dst, uint64(n), s.idKey)
	}
}

func appendASIN(dst []byte, n, key uint64) []byte {
	const (
		digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		half   = 36 * 36 * 36 * 36
	)
	// Repeating a permutation until it lands in range permutes that range.
	n = permute(n, key, 42)
	for n >= half*half {
		n = permute(n, key, 42)
	}
	id := [10]byte{'B', '0'}
	hi, lo := uint32(n/half), uint32(n%half)
	for i := 5; i >= 2; i-- {
		id[i], id[i+4] = digits[hi%36], digits[lo%36]
		hi, lo = hi/36, lo/36
	}
	return append(dst, id[:]...)
}

func appendUUID(dst []byte, r stream) []byte {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], r.next())
	binary.BigEndian.PutUint64(b[8:], r.next())
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	dst = hex.AppendEncode(dst, b[:4])
	for _, group := range [...][]byte{b[4:6], b[6:8], b[8:10], b[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

// permute maps the numbers of the given width one to one onto themselves.
func permute(x, key uint64, bits uint) uint64 {
	mask := uint64(1)<<bits - 1
	x = (x + key) * 0xbf58476d1ce4e5b9 & mask
	x = (x ^ x>>(bits/2)) * 0x94d049bb133111eb & mask
	return x ^ x>>(bits/2)
}
