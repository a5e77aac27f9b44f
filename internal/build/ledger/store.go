package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"
)

// The kinds of key.
const (
	buyerKind   = 'b'
	stateKind   = 'm'
	titleKind   = 'n'
	orderKind   = 'o'
	timeKind    = 't'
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
	incomingDir = "incoming" // the tables of a commit in the making
	tableBytes  = 64 << 20
)

// store is a Pebble database that is written only by ingesting tables.
type store struct {
	dir     string
	lock    *pebble.Lock
	options *pebble.Options
	db      *pebble.DB
	failure atomic.Pointer[error] // of work in the background
}

func lockStore(dir string) (*store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot be made: %w", err)
	}
	lock, err := pebble.LockDirectory(dir, vfs.Default)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, fmt.Errorf("cannot be locked: %w", err)
	} else if err != nil {
		return nil, ErrInUse
	}
	return &store{dir: dir, lock: lock}, nil
}

func (s *store) exists() bool {
	desc, err := pebble.Peek(s.dir, vfs.Default)
	return err != nil || desc.Exists
}

func (s *store) open() (err error) {
	fail := func(err error) { s.failure.CompareAndSwap(nil, &err) }
	s.options = &pebble.Options{
		Lock:               s.lock,
		Logger:             quiet{},
		FormatMajorVersion: pebble.FormatTableFormatV6,
		DisableWAL:         true,
		CacheSize:          64 << 20,
		// An hour's keys overlap all the others, so merging it rewrites the whole
		// level below. Keep that level small, and merge about 16 commits at once.
		LBaseMaxBytes:         64 << 20,
		L0CompactionThreshold: 32,
		L0StopWritesThreshold: 128,
		EventListener: &pebble.EventListener{
			BackgroundError: fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { fail(info.Details) }, // the default ends the process
		},
	}
	s.options.TargetFileSizes[0] = 16 << 20
	// Nearly every order and buyer that a run looks up is new, and a filter says so.
	s.options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	s.options.ApplyCompressionSettings(func() pebble.DBCompressionSettings {
		return pebble.UniformDBCompressionSettings(sstable.SnappyCompression)
	})
	s.options.EnsureDefaults()
	if err := os.RemoveAll(filepath.Join(s.dir, incomingDir)); err != nil {
		return err
	}
	s.db, err = pebble.Open(s.dir, s.options)
	return err
}

// quiet drops Pebble's log. What matters in it also comes as an error.
type quiet struct{}

func (quiet) Infof(string, ...any)  {}
func (quiet) Errorf(string, ...any) {}

// Fatalf must not return: Pebble no longer knows what is on the disk.
func (quiet) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// settle waits until no compaction is running or due. Pebble starts the next
// one as soon as one ends, and a process that always left at once would let
// them pile up.
func (s *store) settle(ctx context.Context) {
	for ctx.Err() == nil && s.failure.Load() == nil && s.db.Metrics().Compact.NumInProgress > 0 {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *store) close() (err error) {
	if s.db != nil {
		err = s.db.Close()
	}
	if failure := s.failure.Load(); failure != nil {
		err = errors.Join(err, *failure)
	}
	return errors.Join(err, s.lock.Close())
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

// getAll returns the values of the keys of one kind that exist. It looks them
// up in order, so that it reads each table's filter and each block once.
func (s *store) getAll(ctx context.Context, kind byte, names []string) (map[string][]byte, error) {
	slices.Sort(names)
	values := make([][]byte, len(names))
	workers, ctx := errgroup.WithContext(ctx)
	for parts, part := runtime.GOMAXPROCS(0), 0; part < parts; part++ {
		from, to := len(names)*part/parts, len(names)*(part+1)/parts
		workers.Go(func() error {
			it, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
			if err != nil {
				return err
			}
			k := []byte{kind}
			for i := from; i < to && err == nil; i++ {
				k = append(k[:1], names[i]...)
				if it.SeekPrefixGE(k) {
					values[i], err = it.ValueAndErr()
					values[i] = bytes.Clone(values[i])
				} else if err = it.Error(); err == nil && i%1024 == 0 {
					err = ctx.Err()
				}
			}
			return errors.Join(err, it.Close())
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	found := make(map[string][]byte)
	for i, value := range values {
		if value != nil {
			found[names[i]] = value
		}
	}
	return found, nil
}

// A change is the writes of one commit, by kind of key. A kind may have a range
// deleted or have keys written, not both.
type change struct {
	writes  map[byte][]write
	deletes map[byte][]byte // the key before which all of a kind go
}

type write struct {
	key   string
	value []byte // nil deletes the key
}

func newChange() *change {
	return &change{writes: make(map[byte][]write), deletes: make(map[byte][]byte)}
}

func (c *change) set(key string, value []byte) {
	c.writes[key[0]] = append(c.writes[key[0]], write{key, value})
}

func (c *change) deleteBefore(key []byte) { c.deletes[key[0]] = key }

// commit makes a change durable, whole or not at all. Each kind gets tables of
// its own, so that those which only grow at their end are never compacted with
// those that are written all over.
func (s *store) commit(ctx context.Context, c *change) error {
	dir := filepath.Join(s.dir, incomingDir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var paths []string
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	addTable := func(fill func(*sstable.Writer) error) {
		path := filepath.Join(dir, fmt.Sprintf("%d.sst", len(paths)))
		paths = append(paths, path)
		workers.Go(func() error { return s.writeTable(path, fill) })
	}
	for kind, end := range c.deletes {
		addTable(func(w *sstable.Writer) error { return w.DeleteRange([]byte{kind}, end) })
	}
	for _, writes := range c.writes {
		slices.SortFunc(writes, func(a, b write) int { return strings.Compare(a.key, b.key) })
		for start, end, size := 0, 1, 0; end <= len(writes); end++ {
			if size += len(writes[end-1].key) + len(writes[end-1].value); size >= tableBytes || end == len(writes) {
				part := writes[start:end]
				addTable(func(w *sstable.Writer) error { return writeAll(w, part) })
				start, size = end, 0
			}
		}
	}
	if err := errors.Join(workers.Wait(), ctx.Err()); err != nil {
		return err
	}
	return s.db.Ingest(ctx, paths)
}

func (s *store) writeTable(path string, fill func(*sstable.Writer) error) error {
	f, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), s.options.MakeWriterOptions(0, s.db.TableFormat()))
	return errors.Join(fill(w), w.Close()) // which syncs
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
