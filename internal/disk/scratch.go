package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Scratch is an open file that vanishes with the process. It has no name,
// except on Windows, where it has one until it is closed.
type Scratch struct {
	*os.File
	named bool
}

// NewScratch creates a file in dir, or in the system's temporary directory if dir is "".
func NewScratch(dir string) (*Scratch, error) {
	f, err := os.CreateTemp(dir, ".salesrank-scratch-*")
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch file in %s: %w", cmp.Or(dir, os.TempDir()), errors.Unwrap(err))
	}
	return &Scratch{f, os.Remove(f.Name()) != nil}, nil
}

// NewScratchDir creates a directory in dir, whose name starts with prefix. If
// the process is killed, the next call with that prefix removes it.
func NewScratchDir(dir, prefix string) (*Scratch, error) {
	f, err := claim(cmp.Or(dir, os.TempDir()), prefix, "", func(dir, pattern string) (*os.File, error) {
		path, err := os.MkdirTemp(dir, pattern)
		if err != nil {
			return nil, err
		}
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = errSwept
		}
		return f, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make a scratch directory in %s: %w", cmp.Or(dir, os.TempDir()), errors.Unwrap(err))
	}
	return &Scratch{f, true}, nil
}

// Close frees the space.
func (s *Scratch) Close() error {
	if err := s.File.Close(); !s.named {
		return err
	}
	return os.RemoveAll(s.Name())
}

var errSwept = errors.New("another process removed it before it was marked")

// claim makes a temporary file or directory, named by a number between prefix
// and suffix, and marks it as in use. It first removes those of such a name that
// nobody has marked, which killed processes left.
func claim(dir, prefix, suffix string, create func(dir, pattern string) (*os.File, error)) (*os.File, error) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		rest, ok := strings.CutPrefix(e.Name(), prefix)
		if path := filepath.Join(dir, e.Name()); ok && strings.TrimLeft(rest, "0123456789") == suffix && (e.IsDir() || e.Type().IsRegular()) {
			_ = ifUnused(path, func() { _ = os.RemoveAll(path) })
		}
	}
	for {
		f, err := create(dir, prefix+"*"+suffix)
		if errors.Is(err, errSwept) {
			continue
		} else if err != nil {
			return nil, err
		}
		if !hasMarks {
			return f, f.Close() // Windows cannot rename an open file
		}
		MarkInUse(f)
		if _, err := os.Stat(f.Name()); !errors.Is(err, fs.ErrNotExist) {
			return f, nil
		}
		_ = f.Close()
	}
}
