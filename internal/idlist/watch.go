package idlist

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

// retryRest is how many times as long as a failed load took is waited before the
// next, so that a large, faulty file does not keep a core busy.
const retryRest = 50

// A Watcher hands a file's ids to Apply whenever the file changes. While it is
// missing or unreadable, the ids that were last applied stay in force.
type Watcher struct {
	Path   string
	Apply  func(ids []string) error
	Logger *slog.Logger

	applied fs.FileInfo
	retryAt time.Time // of a file that failed and has not changed since
	err     atomic.Pointer[error]
}

// Load reads and applies the file now.
func (w *Watcher) Load() error {
	info, err := os.Stat(w.Path) // first, so that a write during Read shows as a change
	if err != nil {
		return err
	}
	ids, err := Read(w.Path)
	if err != nil {
		return err
	}
	if w.applied != nil && !w.isStill(info) {
		return nil // it is being written: look again
	}
	if err := w.Apply(ids); err != nil {
		return err
	}
	w.applied = info
	w.Logger.Info("read a list of products", "file", w.Path, "products", len(ids))
	return nil
}

// Run looks at the file twice in each period until ctx ends. It applies a change
// once two looks agree, so that a file being rewritten in place is not taken for
// a short one.
func (w *Watcher) Run(ctx context.Context, period time.Duration) {
	ticker := time.NewTicker(max(period/2, time.Millisecond))
	defer ticker.Stop()
	var seen fs.FileInfo
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			seen = w.look(seen)
		}
	}
}

func (w *Watcher) look(seen fs.FileInfo) fs.FileInfo {
	info, err := os.Stat(w.Path)
	if err == nil && !same(info, w.applied) {
		if !same(info, seen) {
			w.retryAt = time.Time{}
			return info
		}
		start := time.Now()
		if start.Before(w.retryAt) {
			return info
		}
		if err = w.Load(); err != nil {
			w.retryAt = time.Now().Add(retryRest * time.Since(start))
		}
	}
	if last := w.Err(); err != nil && (last == nil || last.Error() != err.Error()) {
		w.Logger.Error("keeping the last list of products", "file", w.Path, "error", err)
	}
	w.err.Store(&err)
	return info
}

// Err returns why Run cannot apply the file, or nil. Any goroutine may call it.
func (w *Watcher) Err() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *Watcher) isStill(info fs.FileInfo) bool {
	now, err := os.Stat(w.Path)
	return err == nil && same(now, info)
}

func same(a, b fs.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
