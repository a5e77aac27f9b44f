package score

import (
	"math/big"
	"time"
)

// A Scale gives each hour of one ranking's window its weight.
type Scale struct {
	// First and Last are the window's first and last hours, counted from 1970.
	First, Last int64

	halfLife int64
	weights  []Key // by hour from First
}

// NewScale returns the scale of a ranking as of asOf, a whole hour. The rules
// must pass Check.
func NewScale(r Rules, asOf time.Time) *Scale { return newScale(r, asOf, 0) }

// NewLiveScale is NewScale with the hours that live ranks can add to the window: six, or two
// half-lives if that is less, so that a key still fits.
func NewLiveScale(r Rules, asOf time.Time) *Scale { return newScale(r, asOf, min(6, 2*r.HalfLife)) }

func newScale(r Rules, asOf time.Time, later int) *Scale {
	s := &Scale{First: r.FirstHour(asOf), Last: Hour(asOf.Unix()) - 1 + int64(later), halfLife: int64(r.HalfLife)}
	table := Table(r.HalfLife)
	s.weights = make([]Key, s.Last-s.First+1)
	for i := range s.weights {
		hour := s.First + int64(i)
		period := floorDiv(hour, s.halfLife)
		s.weights[i] = Key{Lo: table[hour-period*s.halfLife]}.Times(1 << (period - s.Landmark()))
	}
	return s
}

// Holds reports whether an hour is in the window.
func (s *Scale) Holds(hour int64) bool { return s.First <= hour && hour <= s.Last }

// Weight returns what one unit sold in an hour of the window adds to a key.
func (s *Scale) Weight(hour int64) Key { return s.weights[hour-s.First] }

// Landmark returns the half-life, counted from 1970, in which the window
// begins. When it moves on by n, the keys of the sales that stay in the window
// shift right by n bits, exactly.
func (s *Scale) Landmark() int64 { return floorDiv(s.First, s.halfLife) }

// Divisor returns the weight of the last hour: a score is a key divided by it.
// A weight has at most 34 significant bits, so the result is exact.
func (s *Scale) Divisor() float64 { return s.Weight(s.Last).Float64() }

// Table returns round(2^(j/halfLife) * 2^32) for each j below halfLife. It uses
// no machine floats, so it is the same everywhere.
func Table(halfLife int) []uint64 {
	// Rounding errors add up to less than 2^-190 of the last place.
	const precision = 256
	number := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(precision) }

	// 2^(1/halfLife) is the product of 2^(2^-i) over the one bits of 1/halfLife.
	step, root := number(1), number(2)
	for i, rest := 0, 1; i < precision; i, rest = i+1, rest*2 {
		if rest >= halfLife {
			rest -= halfLife
			step.Mul(step, root)
		}
		root.Sqrt(root)
	}

	table := make([]uint64, halfLife)
	weight, half, rounded := number(1<<32), number(0.5), number(0)
	for j := range table {
		table[j], _ = rounded.Add(weight, half).Uint64()
		weight.Mul(weight, step)
	}
	return table
}
