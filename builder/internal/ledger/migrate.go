package ledger

import (
	"encoding/json"
	"io"
	"path/filepath"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/disk"
)

// A ledger of format 1 is not rewritten. Its orders are read as they stand, and
// package count fits each to the new rows that touch it. The first run with a
// catalogue folds the variants' orders again, since they now share a cap.

// Migrated says which rows a ledger had read while it had format 1.
type Migrated struct {
	// Newest is the time of the newest, and Counted that of the newest in a source
	// that had counted units.
	Newest  int64 `json:"newest"`
	Counted int64 `json:"counted"`
}

func (l *Ledger) noteMigration() {
	if l.State.Format == 0 && l.State.Commit > 0 {
		l.State.Migrated = &Migrated{Newest: l.State.Newest, Counted: l.State.Positions.NewestCounted()}
	}
	l.State.Format = Format
}

// upgrade marks the ledger with today's format, so that a salesrank which could not
// read what follows refuses it.
func (l *Ledger) upgrade() error {
	if l.format == Format {
		return nil
	}
	l.format = Format
	return disk.Write(filepath.Join(l.files, identityFile), 0o600, func(w io.Writer) error {
		return json.NewEncoder(w).Encode(identity{Format, l.buyerKey})
	})
}

// add adds a row that format 1 may have read from other columns.
func (m *Migrated) add(job *count.Job, source int64, row *orders.Row) error {
	wasCounted := len(row.Former.Order) == 0 && len(row.Former.Buyer) == 0
	if wasCounted && !row.Counted() && !row.Header && row.Time > 0 && row.Time <= m.Counted && row.Kind == orders.Sale {
		job.Batch.Drop(row)
		return nil
	}
	err := job.Add(source, row)
	if err == nil && !wasCounted && row.Time <= m.Newest {
		job.Batch.Replace(row)
	}
	return err
}
