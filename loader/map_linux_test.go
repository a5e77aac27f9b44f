package loader

import (
	"os"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// absentPages counts the pages of a mapping that are not in memory.
func absentPages(t *testing.T, data []byte) (absent int) {
	present := make([]byte, (len(data)+os.Getpagesize()-1)/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(start(data)), uintptr(len(data)), uintptr(unsafe.Pointer(&present[0]))); errno != 0 {
		t.Error(errno)
	}
	for _, p := range present {
		absent += int(1 - p&1)
	}
	return absent
}

func TestAFileThatIsNotCachedIsWarmBeforeTheSwap(t *testing.T) {
	dir, cold := t.TempDir(), newHourly(t, 1, 300_000)
	newHourly(t, 0, 10).install(t, dir)
	r, err := mapRegion(install(t, dir+"/cold", cold.data))
	must(t, err)
	defer r.release()
	must(t, r.file.Sync())
	must(t, unix.Fadvise(int(r.file.Fd()), 0, 0, unix.FADV_DONTNEED))
	if absentPages(t, r.data) == 0 {
		t.Skip("this file system keeps its files in memory")
	}

	var swapped atomic.Bool
	open(t, dir, Options{Update: func(s State) {
		if data := s.Current.region.data; s.Current.Version() == cold.version && !swapped.Load() {
			if absent := absentPages(t, data); absent > 0 {
				t.Errorf("%d pages are still on disk", absent)
			}
			if uintptr(start(data))%hugePage != 0 {
				t.Error("the mapping is not aligned for huge pages")
			}
			swapped.Store(true)
		}
	}})
	must(t, os.Rename(dir+"/cold", cold.path(dir)))
	eventually(t, "the swap", swapped.Load)
}
