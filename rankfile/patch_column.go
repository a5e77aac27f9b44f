package rankfile

import (
	"cmp"
	"math"
)

// A column's changes are a drift, which is added to each value that a product
// had before, then each position where that guess is wrong: the gap to it, and
// its value less the value one position up. The drift is what halves every key
// when the landmark of the decay moves.

// figures reads a column, and keeps the first error.
type figures struct {
	column
	data []byte
	err  error
}

func (c column) in(f *File) *figures { return &figures{column: c, data: f.data} }

// of returns 0 for noPosition.
func (f *figures) of(position uint32) uint64 {
	if position == noPosition {
		return 0
	}
	value, err := f.at(f.data, uint64(position))
	if err != nil {
		f.err = err
	}
	return value
}

func drifted(value, drift uint64) uint64 {
	if value == 0 {
		return 0
	}
	return value + drift
}

func columnChanges(base, target *figures, origins []uint32) ([]byte, error) {
	var drift uint64
	votes := 0 // a majority vote, in one pass
	for position, origin := range origins {
		if old := base.of(origin); old != 0 {
			change := target.of(uint32(position)) - old
			if votes == 0 {
				drift = change
			}
			if votes++; change != drift {
				votes -= 2
			}
		}
	}
	changes := appendNumbers(nil, zigzag(int64(drift)))
	var wrong gaps
	var above uint64
	for position, origin := range origins {
		value := target.of(uint32(position))
		if value != drifted(base.of(origin), drift) {
			changes = appendNumbers(wrong.append(changes, uint64(position)), zigzag(int64(value-above)))
		}
		above = value
	}
	return changes, cmp.Or(base.err, target.err)
}

// applyColumn writes the base's column in the new order, with its changes.
func applyColumn(out *frameWriter, changes part, base *figures, m *movement) error {
	d := decoder{rest: changes.body}
	drift := uint64(unzigzag(d.number(math.MaxUint64)))
	var wrong gaps
	nextWrong := func() uint64 {
		if len(d.rest) == 0 {
			return noPosition
		}
		return wrong.read(&d, MaxProducts)
	}
	w := newColumnWriter(out, m.target.ranked())
	var value uint64
	next := nextWrong()
	for position, origin := range m.origins {
		if uint64(position) == next {
			value += uint64(unzigzag(d.number(math.MaxUint64)))
			next = nextWrong()
		} else {
			value = drifted(base.of(origin), drift)
		}
		if d.bad || value>>maxWidth != 0 {
			return badPatch("has malformed sales figures")
		}
		w.add(value)
	}
	w.finish(changes.tag)
	return base.err
}
