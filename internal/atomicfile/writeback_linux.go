package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is a hint: the sync that follows reports any failure.
func startWriteback(f *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
