package score

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// A Key is a sum of units times weights: a 128-bit integer in two's complement.
// It is negative only where counted units take back more than they gave.
type Key struct{ Hi, Lo uint64 }

// Add returns k + x.
func (k Key) Add(x Key) Key {
	lo, carry := bits.Add64(k.Lo, x.Lo, 0)
	return Key{k.Hi + x.Hi + carry, lo}
}

// Times returns k * n.
func (k Key) Times(n int64) Key {
	hi, lo := bits.Mul64(k.Lo, uint64(n))
	return Key{hi + k.Hi*uint64(n) + k.Lo*uint64(n>>63), lo}
}

// ShiftRight returns k / 2^n, rounded down, for n up to 64.
func (k Key) ShiftRight(n uint) Key {
	return Key{uint64(int64(k.Hi) >> n), k.Lo>>n | k.Hi<<(64-n)}
}

// Compare returns -1, 0 or 1 as k is below, equal to or above x.
func (k Key) Compare(x Key) int {
	return cmp.Or(cmp.Compare(int64(k.Hi), int64(x.Hi)), cmp.Compare(k.Lo, x.Lo))
}

// Positive reports whether k is above zero.
func (k Key) Positive() bool { return int64(k.Hi) >= 0 && k != Key{} }

// Leading returns the first n significant bits of k, which must not be
// negative, and how many bits follow them. The last bit is also set if any that
// follows is, so rounding the result rounds k. n is at most 64.
func (k Key) Leading(n int) (lead uint64, dropped int) {
	length := bits.Len64(k.Lo)
	if k.Hi != 0 {
		length = 64 + bits.Len64(k.Hi)
	}
	dropped = max(length-n, 0)
	var rest uint64
	if dropped < 64 {
		lead, rest = k.Lo>>dropped|k.Hi<<(64-dropped), k.Lo<<(64-dropped)
	} else {
		lead, rest = k.Hi>>(dropped-64), k.Lo|k.Hi<<(128-dropped)
	}
	if rest != 0 {
		lead |= 1
	}
	return lead, dropped
}

// Float32 returns the float32 nearest to k, and of two the even one. It is what
// a rankfile stores. k must not be negative.
func (k Key) Float32() float32 {
	lead, dropped := k.Leading(53) // few enough to be exact as a float64, so there is one rounding
	return float32(float64(lead) * math.Float64frombits(uint64(1023+dropped)<<52))
}

// Float64 returns the float64 nearest to k.
func (k Key) Float64() float64 {
	f, _ := k.Int().Float64()
	return f
}

// Int returns k as a big integer.
func (k Key) Int() *big.Int {
	n := big.NewInt(int64(k.Hi))
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(k.Lo))
}

// String returns k in decimal.
func (k Key) String() string { return k.Int().String() }
