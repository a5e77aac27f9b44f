package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/salesrank/salesrank/internal/disk"
)

// copyForTrial moves the ledger's work to a copy, which nothing outlasts. Tables and
// totals are replaced but never changed, so the copy links to them.
func (l *Ledger) copyForTrial() (err error) {
	parent := l.dir
	if l.lock == nil { // there is no ledger yet
		parent = ""
	}
	if l.trial, err = disk.NewScratchDir(parent, ".salesrank-trial-"); err != nil {
		return err
	}
	l.files = l.trial.Name()
	entries, _ := os.ReadDir(filepath.Join(l.dir, databaseDir))
	names := []string{identityFile, totalsFile}
	for _, e := range entries {
		if e.Type().IsRegular() && e.Name() != lockFile { // closing that one would unlock it
			names = append(names, filepath.Join(databaseDir, e.Name()))
		}
	}
	err = os.Mkdir(filepath.Join(l.files, databaseDir), 0o700)
	for i := 0; i < len(names) && err == nil && l.lock != nil; i++ {
		copyFile := vfs.Copy
		if names[i] == totalsFile || filepath.Ext(names[i]) == ".sst" {
			copyFile = vfs.LinkOrCopy
		}
		if err = copyFile(vfs.Default, filepath.Join(l.dir, names[i]), filepath.Join(l.files, names[i])); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("cannot copy the ledger %s for a trial: %w", l.dir, err)
	}
	return nil
}

// IsTrial reports whether the ledger itself will be left as it is.
func (l *Ledger) IsTrial() bool { return l.trial != nil }

// becomeTrial goes on with a copy of what has been committed.
func (l *Ledger) becomeTrial() error {
	err := l.store.close()
	if l.store = nil; err != nil {
		return l.unwritable(err)
	}
	if err := l.copyForTrial(); err != nil {
		return err
	}
	return l.openStore()
}
