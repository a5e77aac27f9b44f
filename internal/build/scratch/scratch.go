// Package scratch makes files that vanish with the process, however it ends.
package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
)

// File is an open file with no name, except on Windows, where it has one until
// it is closed.
type File struct {
	*os.File
	named bool
}

// New creates a file in dir, or in the system's temporary directory if dir is "".
func New(dir string) (*File, error) {
	f, err := os.CreateTemp(dir, ".salesrank-scratch-*")
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch file in %s: %w", cmp.Or(dir, os.TempDir()), errors.Unwrap(err))
	}
	return &File{f, os.Remove(f.Name()) != nil}, nil
}

// Close frees the file's space.
func (f *File) Close() error {
	err := f.File.Close()
	if f.named {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return err
}
