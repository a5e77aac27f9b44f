// Package inuse lets one process see that another still needs a file: a
// rankfile that it maps, or a temporary file that it is writing.
//
// The mark is a shared flock, so it ends with its process, however that ends.
// Followers and clients of different releases rely on it meaning the same.
package inuse

import (
	"errors"
	"os"
	"time"
)

var errLocked = errors.New("locked")

// Mark says that f is in use until it is closed. It waits out a Check, and does
// nothing where the system has no locks.
func Mark(f *os.File) {
	for range 100 {
		if !errors.Is(lockShared(f), errLocked) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// Check reports whether any process has marked a file. After an error that is
// unknown.
func Check(path string) (used bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	if err = probe(f); errors.Is(err, errLocked) {
		return true, nil
	}
	return false, err
}
