package client

import (
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
)

// view says which ranks of one list a snapshot shows. It subtracts the hidden
// ones by counting, so hiding three products of 40 million stores three ranks.
type view struct {
	list  int
	size  int             // of the whole list
	total int             // ranks shown
	keep  *roaring.Bitmap // nil for all
	drop  *roaring.Bitmap // those of keep that are hidden; nil for none
}

func (s *Snapshot) view(category string) (v view, err error) {
	if v.list, err = s.index(category); err != nil {
		return view{}, err
	}
	v.size = s.category(v.list).Size
	if s.only != nil {
		if v.keep, err = s.only.ranks(s.mapping, v.list); err != nil {
			return view{}, err
		}
	}
	if s.without != nil {
		if v.drop, err = s.without.ranks(s.mapping, v.list); err != nil {
			return view{}, err
		}
		if v.keep != nil {
			v.drop = s.only.overlap(v.list, v.keep, v.drop)
		}
	}
	v.total = v.countTo(v.size)
	return v, nil
}

func (v *view) shows(rank int) bool {
	return (v.keep == nil || v.keep.ContainsInt(rank)) && (v.drop == nil || !v.drop.ContainsInt(rank))
}

// countTo returns how many of the ranks from 1 to rank are shown.
func (v *view) countTo(rank int) int {
	count := rank
	if v.keep != nil {
		count = int(v.keep.Rank(uint32(rank)))
	}
	if v.drop != nil {
		count -= int(v.drop.Rank(uint32(rank)))
	}
	return count
}

// kept returns the rank that has i kept ranks before it. There must be one.
func (v *view) kept(i int) int {
	if v.keep == nil {
		return i + 1
	}
	rank, _ := v.keep.Select(uint32(i))
	return int(rank)
}

// shown returns the rank that has i shown ranks before it, for i below total.
func (v *view) shown(i int) int {
	if v.drop == nil {
		return v.kept(i)
	}
	return v.kept(i + sort.Search(int(v.drop.GetCardinality()), func(dropped int) bool {
		return int(v.drop.Rank(uint32(v.kept(i+dropped)))) <= dropped
	}))
}

// appendRanks skips the first shown ranks, and appends up to n of the next.
func (v *view) appendRanks(dst []int, skip, n int) []int {
	if n = min(n, v.total-skip); n <= 0 {
		return dst
	}
	dst = slices.Grow(dst, n)
	rank := v.shown(skip)
	var keep roaring.IntIterator
	if v.keep != nil {
		keep.Initialize(v.keep)
		keep.AdvanceIfNeeded(uint32(rank))
	}
	for ; n > 0; rank++ {
		if v.keep != nil {
			rank = int(keep.Next())
		}
		if v.drop == nil || !v.drop.ContainsInt(rank) {
			dst = append(dst, rank)
			n--
		}
	}
	return dst
}
