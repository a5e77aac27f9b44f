package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math/bits"
	"runtime"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/parallel"
)

// Each commit writes its orders and groups to a range of keys of its own, a
// segment, and the newest copy of a record is the true one. In one range for
// all, every hour's keys would fall among all the others, and the database
// would rewrite the month over and over to keep them sorted.
//
// To say which segments may have a name, each lists the hashes of its names,
// four bytes for each. Reading those lists is the only cost of a fold that
// grows with the ledger.

// A Segment is what the State knows of one.
type Segment struct {
	Commit  int64 `json:"commit"`
	Records int   `json:"records"`
	Newest  int64 `json:"newest"` // the hour of its newest event
	// Listed says that its products are listed. In format 1 they were not.
	Listed bool `json:"listed,omitempty"`
}

// A recordKind holds the key letters of one kind of record, and of its hashes.
type recordKind struct{ records, hashes byte }

var (
	groupRecords = recordKind{'g', 'G'}
	orderRecords = recordKind{'o', 'O'}
)

const hashesAPage = 1 << 14

func hashOf(name string) uint32 { return uint32(xxhash.Sum64String(name) >> 32) }

func segmentKey(commit int64, part byte) []byte { return append(key(segmentKind, commit), part) }

// A record is the stored value of an order or a group, with the commit that wrote it.
type record struct {
	commit int64
	value  []byte
}

// setRecords writes a segment's records of one kind, and their hashes.
func (c *change) setRecords(commit int64, s recordKind, records map[string][]byte) {
	prefix, hashes := string(segmentKey(commit, s.records)), make([]uint32, 0, len(records))
	for name, value := range records {
		c.set(prefix+name, value)
		hashes = append(hashes, hashOf(name))
	}
	slices.Sort(hashes)
	for page := range slices.Chunk(slices.Compact(hashes), hashesAPage) {
		value, _ := binary.Append(nil, binary.LittleEndian, page)
		c.set(string(binary.BigEndian.AppendUint32(segmentKey(commit, s.hashes), page[0])), value)
	}
}

// find returns the newest record of each name that has one.
func (l *Ledger) find(ctx context.Context, s recordKind, names []string) (map[string]record, error) {
	if l.overlay != nil {
		return l.overlay.find(ctx, s, names)
	} else if len(names) == 0 || len(l.State.Segments) == 0 {
		return nil, nil
	}
	wanted := newSieve(names)
	commits := make([]int64, len(l.State.Segments))
	for i, segment := range l.State.Segments {
		commits[i] = segment.Commit
	}
	return l.read(ctx, s, commits, func(commit int64) (suspects []string, err error) {
		err = l.store.scan(ctx, segmentKey(commit, s.hashes), segmentKey(commit, s.hashes+1), func(_, page []byte) error {
			if len(page)%4 != 0 {
				return records.ErrDamaged
			}
			suspects = wanted.appendMatches(suspects, page)
			return nil
		})
		return suspects, err
	})
}

// fetch is find for names whose segments are known.
func (l *Ledger) fetch(ctx context.Context, s recordKind, byCommit map[int64][]string) (map[string]record, error) {
	return l.read(ctx, s, slices.Sorted(maps.Keys(byCommit)), func(commit int64) ([]string, error) { return byCommit[commit], nil })
}

// read looks in each segment, on every core, for the names that are chosen for it.
func (l *Ledger) read(ctx context.Context, s recordKind, commits []int64, choose func(commit int64) ([]string, error)) (map[string]record, error) {
	found := make([]map[string][]byte, len(commits))
	err := parallel.Each(ctx, runtime.GOMAXPROCS(0), len(commits), func(_, i int) error {
		names, err := choose(commits[i])
		if l.overlay != nil && commits[i] == l.overlay.commit() {
			found[i] = l.overlay.getAll(s, names)
		} else if err == nil && len(names) > 0 {
			found[i], err = l.store.getAll(segmentKey(commits[i], s.records), names)
		}
		return err
	})
	newest := make(map[string]record)
	for i, values := range found {
		for name, value := range values {
			newest[name] = record{commits[i], value}
		}
	}
	return newest, err
}

// A sieve picks out of many hashes the few that belong to some names.
type sieve struct {
	marks []uint64 // a bit for each run of hashes, set if a name's is in it
	shift uint     // from a hash to its bit
	names []hashed // by hash
	first []uint32 // for each word of marks, the first of its names
}

type hashed struct {
	hash uint32
	name string
}

func newSieve(names []string) *sieve {
	width := min(bits.Len(uint(len(names)))+6, 32) // so that under one bit in 64 is set
	s := &sieve{marks: make([]uint64, 1<<(width-6)), shift: uint(32 - width), names: make([]hashed, len(names))}
	for i, name := range names {
		s.names[i] = hashed{hashOf(name), name}
	}
	slices.SortFunc(s.names, func(a, b hashed) int { return cmp.Compare(a.hash, b.hash) })
	s.first = make([]uint32, len(s.marks))
	for i, n := range slices.Backward(s.names) {
		bit := n.hash >> s.shift
		s.marks[bit/64] |= 1 << (bit % 64)
		s.first[bit/64] = uint32(i)
	}
	return s
}

func (s *sieve) appendMatches(dst []string, page []byte) []string {
	for marks, shift := s.marks, s.shift%32; len(page) >= 4; page = page[4:] {
		hash := binary.LittleEndian.Uint32(page)
		if bit := hash >> shift; marks[bit/64]>>(bit%64)&1 != 0 {
			for _, n := range s.names[s.first[bit/64]:] {
				if n.hash > hash {
					break
				} else if n.hash == hash {
					dst = append(dst, n.name)
				}
			}
		}
	}
	return dst
}

// thin rewrites without their stale records the segments of which the last
// commit replaced half or more, as it does when an export is written afresh
// each hour. The others keep theirs until they are forgotten.
func (l *Ledger) thin(ctx context.Context, replaced map[recordKind]map[string]record) error {
	stale := make(map[int64]int)
	for _, records := range replaced {
		for _, r := range records {
			stale[r.commit]++
		}
	}
	for i := range l.State.Segments {
		segment := &l.State.Segments[i]
		if n := stale[segment.Commit]; n == 0 || 2*n < segment.Records {
			continue
		}
		c, left := newChange(), 0
		for s, records := range replaced {
			prefix, kept := segmentKey(segment.Commit, s.records), make(map[string][]byte)
			err := l.store.scan(ctx, prefix, segmentKey(segment.Commit, s.records+1), func(k, value []byte) error {
				if _, gone := records[string(k[len(prefix):])]; !gone {
					kept[string(k[len(prefix):])] = slices.Clone(value)
				}
				return nil
			})
			if err != nil {
				return l.damaged(err)
			}
			c.setRecords(segment.Commit, s, kept)
			left += len(kept)
		}
		if err := l.store.replace(ctx, key(segmentKind, segment.Commit), key(segmentKind, segment.Commit+1), c); err != nil {
			return l.unwritable(err)
		}
		segment.Records = left
	}
	l.State.Segments = slices.DeleteFunc(l.State.Segments, func(s Segment) bool { return s.Records == 0 })
	return nil
}
