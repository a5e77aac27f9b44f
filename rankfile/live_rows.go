package rankfile

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

func (l *Live) checkList(list int) error {
	if list < 0 || list >= len(l.lists) {
		return fmt.Errorf("there is no list number %d among %d", list, len(l.lists))
	}
	return nil
}

// AppendRows is as [File.AppendRows].
func (l *Live) AppendRows(dst []Row, list int, ranks []int) ([]Row, error) {
	if err := l.checkList(list); err != nil {
		return dst, err
	}
	members := &l.lists[list]
	for _, rank := range ranks {
		if rank < 1 || rank > int(members.size) {
			return dst, fmt.Errorf("there is no rank %d in %q, which has %d products", rank, l.Category(list).ID, members.size)
		}
	}
	// The rows of those who stayed are read together, and then spread among the movers'.
	stayed, movers := ranks, make([]*mover, len(ranks))
	if members.chunks != nil {
		stayed = make([]int, 0, len(ranks))
		var at liveCursor
		for i, rank := range ranks {
			if i == 0 || rank != ranks[i-1]+1 {
				at = members.seek(uint32(rank - 1))
			}
			var index uint32
			if movers[i], index, _ = at.next(1); movers[i] == nil {
				stayed = append(stayed, int(index)+1)
			}
		}
	}
	all := slices.Grow(dst, len(ranks))
	if len(stayed) > 0 {
		if _, err := l.scored.AppendRows(all, list, stayed); err != nil {
			return dst, err
		}
	}
	all = all[:len(dst)+len(ranks)]
	rows, left := all[len(dst):], len(stayed)
	for i, m := range slices.Backward(movers) {
		if m == nil {
			left--
			rows[i] = rows[left]
			rows[i].Previous = rows[i].Rank
		} else {
			key := math.Ldexp(float64(m.key[0]), 64) + float64(m.key[1])
			rows[i] = Row{
				Previous: int(m.previousIn(list)), Product: m.id(), Title: m.text[m.idSize:],
				Score: sevenDigits(key / l.scored.header.Divisor), Units: int64(m.units), HasScore: true, HasUnits: true,
			}
		}
		rows[i].Rank = ranks[i]
	}
	return all, nil
}

// previousIn takes one of the mover's lists.
func (m *mover) previousIn(list int) uint32 {
	return m.spots[slices.IndexFunc(m.spots, func(s spot) bool { return int(s.list) == list })].previous
}

// A Run is some consecutive ranks of a live list: products that did not move, or one that did.
type Run struct {
	Rank, Count int
	// Previous is the first one's rank in that list of the base, or 0.
	Previous int
	// Moved is the id of the product that moved, or "".
	Moved string
}

// Runs yields a whole list, best first, at a cost that follows its movers and not its size.
// The list's number must be below [Live.Lists].
func (l *Live) Runs(list int) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		members := &l.lists[list]
		if members.chunks == nil {
			_ = members.size == 0 || yield(Run{Rank: 1, Count: int(members.size), Previous: 1})
			return
		}
		for at, passed := (liveCursor{list: members}), uint32(0); passed < members.size; {
			m, index, n := at.next(members.size - passed)
			run := Run{Rank: int(passed) + 1, Count: int(n), Previous: int(index) + 1}
			if m != nil {
				run.Previous, run.Moved = int(m.previousIn(list)), m.id()
			}
			if passed += n; !yield(run) {
				return
			}
		}
	}
}
