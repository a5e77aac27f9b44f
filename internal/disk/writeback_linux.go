package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback sends part of a large file to the disk while the rest is being
// made. It is a hint: the sync that follows reports any failure.
func startWriteback(f *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
