package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/internal/disk"
)

// Counting is a file of counted units that a run set out to write.
type Counting struct {
	count.Written
	Path []byte `json:"path"` // absolute; JSON would alter a string that is not UTF-8
}

// WriteCounts makes a file of the changes that no earlier one holds, up to an
// hour. There must be nothing at path yet, or an empty file.
//
// The file and the ledger cannot change in one step, so the ledger first notes
// the path. If the run ends before [Ledger.Finish], the next one looks there to
// learn whether those changes were written.
func (l *Ledger) WriteCounts(ctx context.Context, path string, hour int64, fill func(w io.Writer, earlier count.Written) error) error {
	if l.trial != nil {
		return errors.New("--at is in the future, and rows wait in the ledger for that time; count up to the present hour, or without --state")
	}
	s := &l.State
	if s.Counting != nil {
		if info, err := os.Stat(string(s.Counting.Path)); err == nil && info.Size() > 0 {
			s.Counted = s.Counting.Written
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot tell whether the last count, which did not end, wrote its file: %w; make that folder readable", err)
		}
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	s.Counting = &Counting{count.Written{Commit: s.Commit, Hour: max(s.Counted.Hour, hour)}, []byte(absolute)}
	if err := l.commit(ctx, newChange()); err != nil {
		return err
	}
	if err := disk.Write(path, 0o644, func(w io.Writer) error { return fill(w, s.Counted) }); err != nil {
		return err
	}
	s.Counted, s.Counting = s.Counting.Written, nil
	return nil
}
