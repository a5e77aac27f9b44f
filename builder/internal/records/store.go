package records

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/salesrank/salesrank/internal/disk"
)

// A Budget limits the memory that Stores hold together. A nil Budget is no limit.
type Budget struct {
	free, spilled atomic.Int64
	chunkSize     int
	dir           string
}

const smallestChunk, largestChunk = 2 << 10, 32 << 10

// NewBudget gives half of memory to finished chunks, and a quarter to the
// unfinished ones of as many Writers as it returns, which are at most cores. What
// does not fit goes to scratch files in dir.
func NewBudget(memory int64, cores int, dir string) (b *Budget, writers int) {
	writers = int(min(int64(cores), max(memory/4/Count/smallestChunk, 1)))
	b = &Budget{chunkSize: smallestChunk, dir: dir}
	for b.chunkSize < largestChunk && int64(2*b.chunkSize*Count) <= memory/4/int64(writers) {
		b.chunkSize *= 2
	}
	b.free.Store(memory / 2)
	return b, writers
}

// ChunkSize returns the size of a full chunk.
func (b *Budget) ChunkSize() int {
	if b == nil {
		return 8 << 10
	}
	return b.chunkSize
}

// Spilled returns how many bytes have gone to the disk.
func (b *Budget) Spilled() int64 { return b.spilled.Load() }

// A Chunk is some whole records, in memory or in a Store's file.
type Chunk struct {
	data   []byte // nil on the disk
	offset int64
	size   int
}

// A Store keeps chunks in memory while its Budget lasts, and then in a scratch
// file. Any goroutine may use it.
type Store struct {
	Budget   *Budget
	inMemory atomic.Int64
	end      atomic.Int64 // of the file

	create sync.Once
	file   *disk.Scratch
	err    error // of creating it
}

// Put takes data, and returns an empty buffer to use next: data's own, or nil.
func (s *Store) Put(data []byte) (c Chunk, spare []byte, err error) {
	size := int64(cap(data))
	if s.Budget == nil || s.Budget.free.Add(-size) >= 0 {
		s.inMemory.Add(size)
		return Chunk{data: data, size: len(data)}, nil, nil
	}
	s.Budget.free.Add(size)
	c, err = s.spill(data)
	return c, data[:0], err
}

func (s *Store) spill(data []byte) (Chunk, error) {
	if s.create.Do(func() { s.file, s.err = disk.NewScratch(s.Budget.dir) }); s.err != nil {
		return Chunk{}, fmt.Errorf("%w; name another folder with --scratch", s.err)
	}
	size := int64(len(data))
	c := Chunk{offset: s.end.Add(size) - size, size: len(data)}
	s.Budget.spilled.Add(size)
	_, err := s.file.WriteAt(data, c.offset)
	return c, s.explain(err)
}

// Get returns a chunk's records, in buffer if they have to be read.
func (s *Store) Get(c Chunk, buffer *[]byte) ([]byte, error) {
	if c.data != nil {
		return c.data, nil
	}
	*buffer = slices.Grow((*buffer)[:0], c.size)[:c.size]
	_, err := s.file.ReadAt(*buffer, c.offset)
	return *buffer, s.explain(err)
}

func (s *Store) explain(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok { // the path no longer exists
		return fmt.Errorf("cannot use scratch space in %s: %w; make room, raise --memory or name another folder with --scratch",
			cmp.Or(s.Budget.dir, os.TempDir()), e.Err)
	}
	return err
}

// InMemory returns the bytes that have not gone to the disk.
func (s *Store) InMemory() int64 { return s.inMemory.Load() }

// Close frees the file, and returns to the Budget what the chunks took of it.
func (s *Store) Close() {
	s.Budget.free.Add(s.inMemory.Swap(0))
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		s.file = nil
	}
}
