package lists

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/salesrank/salesrank/internal/build/scratch"
)

// budget shares out the memory of one build.
type budget struct {
	free      atomic.Int64 // for chunks that stay in memory
	spilled   atomic.Int64
	chunkSize int
	runSize   int // what one worker sorts at a time
	dir       string
}

// plan gives half of memory to finished chunks and a quarter to the workers'
// unfinished ones. The rest is for parsing, grouping and the collector.
func plan(memory int64, cores int, dir string) (workers int, b *budget) {
	const smallestChunk, largestChunk, largestRun = 2 << 10, 32 << 10, 16 << 20
	workers = int(min(int64(cores), max(memory/4/partitions/smallestChunk, 1)))
	share := memory / 4 / int64(workers)
	b = &budget{chunkSize: smallestChunk, runSize: int(min(share/3, largestRun)), dir: dir}
	for b.chunkSize < largestChunk && int64(2*b.chunkSize*partitions) <= share {
		b.chunkSize *= 2
	}
	b.free.Store(memory / 2)
	return workers, b
}

// chunk is some whole records, in memory or in a store's file.
type chunk struct {
	data   []byte // nil on disk
	offset int64
	size   int
}

// store keeps chunks in memory while the budget lasts, and then in a scratch
// file. Any goroutine may use it.
type store struct {
	budget   *budget
	inMemory atomic.Int64
	end      atomic.Int64 // of the file

	create sync.Once
	file   *scratch.File
	err    error // of creating it
}

// put takes data, and returns an empty buffer to use next: data's own, or nil.
func (s *store) put(data []byte) (c chunk, spare []byte, err error) {
	size := int64(cap(data))
	if s.budget.free.Add(-size) >= 0 {
		s.inMemory.Add(size)
		return chunk{data: data, size: len(data)}, nil, nil
	}
	s.budget.free.Add(size)
	c, err = s.spill(data)
	return c, data[:0], err
}

func (s *store) spill(data []byte) (chunk, error) {
	if s.create.Do(func() { s.file, s.err = scratch.New(s.budget.dir) }); s.err != nil {
		return chunk{}, fmt.Errorf("%w; name another folder with --scratch", s.err)
	}
	size := int64(len(data))
	c := chunk{offset: s.end.Add(size) - size, size: len(data)}
	s.budget.spilled.Add(size)
	_, err := s.file.WriteAt(data, c.offset)
	return c, s.explain(err)
}

// get returns a chunk's records, in buffer if they have to be read.
func (s *store) get(c chunk, buffer *[]byte) ([]byte, error) {
	if c.data != nil {
		return c.data, nil
	}
	*buffer = slices.Grow((*buffer)[:0], c.size)[:c.size]
	_, err := s.file.ReadAt(*buffer, c.offset)
	return *buffer, s.explain(err)
}

func (s *store) explain(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok { // the path no longer exists
		return fmt.Errorf("cannot use scratch space in %s: %w; make room, raise --memory or name another folder with --scratch",
			cmp.Or(s.budget.dir, os.TempDir()), e.Err)
	}
	return err
}

func (s *store) held() int64 { return s.inMemory.Load() }

// close frees the file, and the budget for chunks that the caller now drops.
func (s *store) close() {
	s.budget.free.Add(s.inMemory.Swap(0))
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		s.file = nil
	}
}
