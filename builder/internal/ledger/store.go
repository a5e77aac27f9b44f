package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/salesrank/salesrank/internal/parallel"
)

// The kinds of key.
const (
	segmentKind = 'c'
	stateKind   = 'm'
	productKind = 'p'
	titleKind   = 'n'
	unitsKind   = 'u'
	waitingKind = 'w'
)

// key returns a key made of numbers, which sorts as they do.
func key(kind byte, numbers ...int64) []byte {
	k := []byte{kind}
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, uint64(n)^1<<63)
	}
	return k
}

const (
	lockFile    = "LOCK"
	incomingDir = "incoming" // the tables of a commit in the making
	tableBytes  = 64 << 20
)

// store is a Pebble database that is written only by ingesting tables.
type store struct {
	dir     string
	guard   *guard
	options *pebble.Options
	db      *pebble.DB
	failure atomic.Pointer[error] // of work in the background
}

// lockStore takes the lock that Pebble would, so that it can be given up even if
// the database cannot be closed.
func lockStore(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot be made: %w", err)
	}
	lock, err := vfs.Default.Lock(filepath.Join(dir, lockFile))
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, fmt.Errorf("cannot be locked: %w", err)
	} else if err != nil {
		return nil, ErrInUse
	}
	return lock, nil
}

func storeExists(dir string) bool {
	desc, err := pebble.Peek(dir, vfs.Default)
	return err != nil || desc.Exists
}

func (s *store) open() (err error) {
	fail := func(err error) { s.failure.CompareAndSwap(nil, &err) }
	s.guard = newGuard()
	s.options = &pebble.Options{
		FS:                 s.guard.files(),
		Logger:             s.guard,
		FormatMajorVersion: pebble.FormatTableFormatV6,
		DisableWAL:         true,
		CacheSize:          64 << 20,
		// They would be read from every table at each opening, and serve only
		// deletions by tombstone.
		DisableTableStats: true,
		// Late refunds make a commit's tallies overlap those of earlier days. Keep
		// the level that they are merged with small, and merge about 16 commits at once.
		LBaseMaxBytes:         64 << 20,
		L0CompactionThreshold: 32,
		L0StopWritesThreshold: 128,
		EventListener: &pebble.EventListener{
			BackgroundError: fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { fail(info.Details) }, // the default ends the process
		},
	}
	s.options.TargetFileSizes[0] = 16 << 20
	s.options.ApplyCompressionSettings(func() pebble.DBCompressionSettings {
		return pebble.UniformDBCompressionSettings(sstable.SnappyCompression)
	})
	s.options.EnsureDefaults()
	if err := os.RemoveAll(filepath.Join(s.dir, incomingDir)); err != nil {
		return err
	}
	var db *pebble.DB
	if err = s.guard.do(func() (err error) { db, err = pebble.Open(s.dir, s.options); return err }); err == nil {
		s.db = db
	}
	return err
}

// settle waits until no compaction is running or due. Pebble starts the next
// one as soon as one ends, and a process that always left at once would let
// them pile up.
func (s *store) settle(ctx context.Context) {
	_ = s.guard.do(func() error { // close reports a failure
		for ctx.Err() == nil && s.failure.Load() == nil && s.guard.alive() && s.db.Metrics().Compact.NumInProgress > 0 {
			time.Sleep(5 * time.Millisecond)
		}
		return nil
	})
}

func (s *store) close() (err error) {
	if s.db != nil {
		err = s.guard.do(s.db.Close)
	}
	if failure := s.failure.Load(); failure != nil {
		err = errors.Join(err, *failure)
	}
	return err
}

// scan calls use with each key from lower up to upper, and its value. Both are
// reused after the call.
func (s *store) scan(ctx context.Context, lower, upper []byte, use func(key, value []byte) error) error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	for it.First(); it.Valid() && err == nil; it.Next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = errors.Join(use(it.Key(), value), ctx.Err())
		}
	}
	return errors.Join(err, it.Close())
}

// getAll returns the values of those keys, each a prefix and a name, that exist.
// It looks them up in order, so that it reads each block once.
func (s *store) getAll(prefix []byte, names []string) (map[string][]byte, error) {
	end := slices.Clone(prefix)
	end[len(end)-1]++
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: end})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	found, k := make(map[string][]byte), slices.Clone(prefix)
	for _, name := range names {
		if k = append(k[:len(prefix)], name...); !it.SeekGE(k) {
			break // there are no more, or Close says what failed
		} else if !bytes.Equal(it.Key(), k) {
			continue
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return nil, errors.Join(err, it.Close())
		}
		found[name] = bytes.Clone(value)
	}
	return found, it.Close()
}

// A change is the writes of one commit, by kind of key.
type change struct{ writes map[byte][]write }

type write struct {
	key   string
	value []byte // nil deletes the key
}

func newChange() *change { return &change{writes: make(map[byte][]write)} }

func (c *change) set(key string, value []byte) {
	c.writes[key[0]] = append(c.writes[key[0]], write{key, value})
}

// commit makes a change durable, whole or not at all.
func (s *store) commit(ctx context.Context, c *change) error {
	return s.withTables(ctx, c, func(paths []string) error { return s.db.Ingest(ctx, paths) })
}

// replace is commit for a change that takes the place of all the keys from lower
// up to upper. It frees their tables at once.
func (s *store) replace(ctx context.Context, lower, upper []byte, c *change) error {
	span := pebble.KeyRange{Start: lower, End: upper}
	if len(c.writes) == 0 {
		return s.guard.do(func() error { return s.db.Excise(ctx, span) })
	}
	return s.withTables(ctx, c, func(paths []string) error {
		_, err := s.db.IngestAndExcise(ctx, paths, nil, nil, span)
		return err
	})
}

// withTables writes a change as sorted tables. Each kind gets tables of its own,
// so that those which overlap no earlier ones are never compacted.
func (s *store) withTables(ctx context.Context, c *change, use func(paths []string) error) error {
	dir := filepath.Join(s.dir, incomingDir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var tables [][]write
	var paths []string
	for _, writes := range c.writes {
		slices.SortFunc(writes, func(a, b write) int { return strings.Compare(a.key, b.key) })
		for start, end, size := 0, 1, 0; end <= len(writes); end++ {
			if size += len(writes[end-1].key) + len(writes[end-1].value); size >= tableBytes || end == len(writes) {
				tables, paths = append(tables, writes[start:end]), append(paths, filepath.Join(dir, fmt.Sprintf("%d.sst", len(paths))))
				start, size = end, 0
			}
		}
	}
	err := parallel.Each(ctx, runtime.GOMAXPROCS(0), len(tables), func(_, i int) error { return s.writeTable(paths[i], tables[i]) })
	if err != nil {
		return err
	}
	return s.guard.do(func() error { return use(paths) })
}

func (s *store) writeTable(path string, writes []write) error {
	f, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), s.options.MakeWriterOptions(0, s.db.TableFormat()))
	return errors.Join(writeAll(w, writes), w.Close()) // which syncs
}

func writeAll(w *sstable.Writer, writes []write) (err error) {
	var k []byte
	for i := 0; i < len(writes) && err == nil; i++ {
		if k = append(k[:0], writes[i].key...); writes[i].value == nil {
			err = w.Delete(k)
		} else {
			err = w.Set(k, writes[i].value)
		}
	}
	return err
}
