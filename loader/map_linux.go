package loader

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// mapFile asks for huge pages, with which a lookup in a large file rarely waits
// for the page tables. They need an aligned address, and the advice has to come
// before the first touch.
func mapFile(f *os.File, size int) (data []byte, unmap func() error, err error) {
	space, err := unix.Mmap(-1, 0, size+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, nil, err
	}
	data = space[-uintptr(start(space))%hugePage:][:size:size]
	if _, err := unix.MmapPtr(int(f.Fd()), 0, start(data), uintptr(size), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_FIXED); err != nil {
		_ = unix.Munmap(space)
		return nil, nil, err
	}
	_ = unix.Madvise(data, unix.MADV_HUGEPAGE) // not every kernel has them
	return data, func() error { return unix.Munmap(space) }, nil
}

// populate fills the page tables, which needs Linux 5.14. It goes in steps
// because each holds a lock that the Go heap needs in order to grow.
func populate(data []byte) bool {
	for step := range slices.Chunk(data, 2*hugePage) {
		if unix.Madvise(step, unix.MADV_POPULATE_READ) != nil {
			return false
		}
	}
	return true
}
