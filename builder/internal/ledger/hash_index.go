package ledger

import (
	"context"
	"encoding/binary"
	"iter"
)

// A hashIndex holds every segment's hashes in memory, at four bytes for a record, since
// reading them all takes too long for a fold each second.
//
// The top half of a hash chooses a bucket. Each entry there has the other half, and the low
// half of its segment's commit. Entries are only appended, so the next hour's index can
// start as a copy of this struct while this one is still read.
type hashIndex struct {
	orders, groups [1 << 16][]uint32
	commits        map[uint16][]int64 // of the ledger's segments, by their low halves
	commit         int64              // the last that has been added
}

func (x *hashIndex) buckets(kind recordKind) *[1 << 16][]uint32 {
	if kind == orderRecords {
		return &x.orders
	}
	return &x.groups
}

// update drops the segments that the ledger has forgotten, and adds its new ones.
func (x *hashIndex) update(ctx context.Context, l *Ledger) error {
	x.commits = make(map[uint16][]int64)
	for _, s := range l.State.Segments {
		x.commits[uint16(s.Commit)] = append(x.commits[uint16(s.Commit)], s.Commit)
	}
	for _, kind := range []recordKind{orderRecords, groupRecords} {
		buckets := x.buckets(kind)
		for i, entries := range buckets {
			for len(entries) > 0 && x.commits[uint16(entries[0])] == nil {
				entries = entries[1:]
			}
			buckets[i] = entries
		}
		for _, s := range l.State.Segments {
			if s.Commit <= x.commit {
				continue
			}
			err := l.store.scan(ctx, segmentKey(s.Commit, kind.hashes), segmentKey(s.Commit, kind.hashes+1), func(_, page []byte) error {
				for ; len(page) >= 4; page = page[4:] {
					hash := binary.LittleEndian.Uint32(page)
					buckets[hash>>16] = append(buckets[hash>>16], hash<<16|uint32(uint16(s.Commit)))
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	x.commit = l.State.Commit
	return nil
}

// suspects yields the commits whose segments may have a name.
func (x *hashIndex) suspects(kind recordKind, name string) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		hash := hashOf(name)
		for _, entry := range x.buckets(kind)[hash>>16] {
			if entry>>16 != hash&0xffff {
				continue
			}
			for _, commit := range x.commits[uint16(entry)] {
				if !yield(commit) {
					return
				}
			}
		}
	}
}
