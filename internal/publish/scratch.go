package publish

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/salesrank/salesrank/internal/manifest"
)

const (
	scratchPrefix = "salesrank-publish-"
	scratchLock   = "lock" // held by the owner, and empty until then
)

// scratch is a temporary directory, made on first use. It is locked while its
// owner lives, so that the next publisher can remove what a killed one left.
type scratch struct {
	dir  string
	lock *flock.Flock
}

// ScratchPath returns a path for a temporary file, such as a rankfile to be
// published. The next successful Publish, or Close, removes it.
func (p *Publisher) ScratchPath(name string) (string, error) { return p.scratch.path(name) }

func (s *scratch) path(name string) (string, error) {
	if _, err := os.Stat(s.dir); err != nil { // not made yet, or taken by a cleaner of /tmp
		_ = s.close()
		if err := s.open(); err != nil {
			return "", fmt.Errorf("cannot make a scratch directory (TMPDIR says where): %w", errors.Join(err, s.close()))
		}
	}
	return filepath.Join(s.dir, name), nil
}

func (s *scratch) create(name string) (*os.File, error) {
	path, err := s.path(name)
	if err != nil {
		return nil, err
	}
	return os.Create(path)
}

func (s *scratch) open() (err error) {
	removeAbandoned()
	if s.dir, err = os.MkdirTemp("", scratchPrefix); err != nil {
		return err
	}
	s.lock = flock.New(filepath.Join(s.dir, scratchLock))
	if err := s.lock.Lock(); err != nil {
		return err
	}
	return os.Truncate(s.lock.Path(), 1)
}

func removeAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), scratchPrefix) {
			continue
		}
		other := scratch{dir: filepath.Join(os.TempDir(), e.Name())}
		other.lock = flock.New(filepath.Join(other.dir, scratchLock))
		if info, err := os.Stat(other.lock.Path()); err != nil || info.Size() == 0 {
			if info, err := e.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
				continue // its owner may be about to lock it
			}
		}
		if abandoned, _ := other.lock.TryLock(); abandoned {
			_ = other.close()
		}
	}
}

// keepOnly empties the directory after a publish. If the published file was in
// it, that stays as the copy of its version, which the next hour will need.
func (s *scratch) keepOnly(published, version string) {
	entries, _ := os.ReadDir(s.dir)
	for _, e := range entries {
		if path := filepath.Join(s.dir, e.Name()); path != published && e.Name() != scratchLock {
			_ = os.RemoveAll(path)
		}
	}
	if s.dir != "" && filepath.Dir(published) == s.dir {
		_ = os.Rename(published, filepath.Join(s.dir, manifest.RankName(version)))
	}
}

func (s *scratch) close() error {
	s.keepOnly("", "") // the lock goes last, so a kill here leaves it to be found
	if s.lock != nil {
		_ = s.lock.Close()
	}
	err := os.RemoveAll(s.dir)
	*s = scratch{}
	return err
}
