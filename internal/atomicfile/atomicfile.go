// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/salesrank/salesrank/internal/inuse"
)

// Write gives fill a hidden file beside path, then syncs it and renames it to
// path. On any failure it removes that file and leaves path as it was. What a
// killed process left is removed by the next Write to that path.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) (err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file; name a file to create or replace", path)
	}
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+"."
	f, err := os.CreateTemp(dir, prefix+"*.tmp")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	inuse.Mark(f)
	removeAbandoned(dir, prefix)
	defer func() {
		if err != nil {
			_ = f.Close()
			_ = os.Remove(f.Name())
		}
	}()
	if err := fill(&eagerWriter{file: f}); err != nil {
		return err
	}
	if err := errors.Join(f.Chmod(perm), f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return SyncDir(dir)
}

// eagerWriter sends a large file to the disk while the rest is being made, so
// that the sync has little left to wait for.
type eagerWriter struct {
	file          *os.File
	written, sent int64
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	const stretch = 8 << 20
	n, err := w.file.Write(p)
	w.written += int64(n)
	if whole := w.written - w.written%stretch; whole > w.sent {
		startWriteback(w.file, w.sent, whole-w.sent)
		w.sent = whole
	}
	return n, err
}

// removeAbandoned spares a new file, whose writer may be about to mark it.
func removeAbandoned(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if rest, ok := strings.CutPrefix(e.Name(), prefix); !ok || strings.TrimLeft(rest, "0123456789") != ".tmp" || !e.Type().IsRegular() {
			continue
		}
		if info, err := e.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		path := filepath.Join(dir, e.Name())
		if used, err := inuse.Check(path); err == nil && !used {
			_ = os.Remove(path)
		}
	}
}

// SyncDir makes the renames in dir durable. Windows has no such call.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
