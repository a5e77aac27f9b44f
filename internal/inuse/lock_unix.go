//go:build unix

package inuse

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func lockShared(f *os.File) error { return flock(f, unix.LOCK_SH) }

func probe(f *os.File) error {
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
