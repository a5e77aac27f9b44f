package lists

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
)

// Summary says what a build read and wrote.
type Summary struct {
	Version  string
	AsOf     time.Time
	Metadata string   // the path of the metadata file, if there was one
	Layouts  []string // which column was read as what, for each kind of file
	Files    int
	Rows     int64 // read
	Products int64
	Lists    int               // that have a product
	Dropped  int64             // rows that Renumber left out
	Unscored int64             // products whose scores or units differ between their rows
	Bad      []*table.RowError // the rows that were skipped
	Warnings []string
	Spilled  int64 // bytes written to scratch files
}

// String returns lines for the user.
func (s *Summary) String() string {
	var l message.Lines
	l.Addf("Read %s from %s.", message.Count(s.Rows, "row"), message.Count(s.Files, "file"))
	for _, layout := range s.Layouts {
		l.Addf("  columns: %s", layout)
	}
	if s.Metadata != "" {
		l.Addf("  metadata: %s", s.Metadata)
	}
	if s.Spilled > 0 {
		l.Addf("  scratch: %s", humanize.Bytes(uint64(s.Spilled)))
	}
	for _, err := range s.Bad {
		l.Addf("  skipped: %v", err)
	}
	if s.Dropped > 0 {
		l.Addf("Dropped %s for a better one of the same product and list.", message.Count(s.Dropped, "row"))
	}
	if s.Unscored > 0 {
		l.Addf("Stored no score or no units for %s whose rows disagree on them.", message.Count(s.Unscored, "product"))
	}
	for _, warning := range s.Warnings {
		l.Addf("Warning: %s.", warning)
	}
	return l.String()
}
