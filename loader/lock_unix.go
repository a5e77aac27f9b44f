//go:build unix

package loader

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// lockShared tells InUse that f is being read, until f is closed. It waits out
// a probe, but reading goes ahead without the lock where none is to be had.
func lockShared(f *os.File) {
	for range 100 {
		if !errors.Is(flock(f, unix.LOCK_SH), errLocked) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func probeLock(f *os.File) error {
	if err := flock(f, unix.LOCK_EX); err != nil {
		return err
	}
	return flock(f, unix.LOCK_UN)
}

func flock(f *os.File, how int) error {
	err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errLocked
	}
	return err
}
