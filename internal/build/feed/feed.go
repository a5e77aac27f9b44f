// Package feed reads each order row once, from files, folders and Kafka topics.
//
// It keeps [Positions], which say how far each source has been read. A ledger
// stores them with its counts, so that the next run reads only what is new. A
// run from scratch starts with none, and uses them to skip identical files.
package feed

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/salesrank/salesrank/internal/build/orders"
	"github.com/salesrank/salesrank/internal/build/table"
)

// Positions says how far each source has been read. It is stored as JSON. The
// zero value is empty.
type Positions struct {
	Sources int64    `json:"sources"` // the last number that was given to one
	Files   []*File  `json:"files,omitempty"`
	Topics  []*Topic `json:"topics,omitempty"`
	// Copies are files, by absolute path, that were skipped as identical to one of Files.
	Copies map[string]Copy `json:"copies,omitempty"`
}

// Source is what files and topics have in common.
type Source struct {
	Number  int64  `json:"number"`
	Name    string `json:"name"`              // for messages
	Counted bool   `json:"counted,omitempty"` // has rows with no order or buyer, which must not be read twice
	Newest  int64  `json:"newest,omitempty"`  // the time of its newest row
}

func (p *Positions) newSource(name string) Source {
	p.Sources++
	return Source{Number: p.Sources, Name: name}
}

// Growing returns the numbers of the sources that may gain rows.
func (p *Positions) Growing() map[int64]bool {
	growing := make(map[int64]bool)
	for _, f := range p.Files {
		growing[f.Number] = f.Resumable
	}
	for _, t := range p.Topics {
		growing[t.Number] = true
	}
	return growing
}

// Where names a row of a numbered source, for a message.
func (p *Positions) Where(source, row int64) string {
	for _, f := range p.Files {
		if f.Number == source {
			return fmt.Sprintf("%s:%d", f.Name, row)
		}
	}
	for _, t := range p.Topics {
		if t.Number == source {
			return fmt.Sprintf("offset %d of %s", row, t.Name)
		}
	}
	return "a file that has since gone"
}

// Forget drops the files that have gone and whose rows are all before a time.
func (p *Positions) Forget(before int64) {
	p.Files = slices.DeleteFunc(p.Files, func(f *File) bool { return f.Newest < before && gone(f.Path) })
	maps.DeleteFunc(p.Copies, func(path string, _ Copy) bool { return gone(path) })
}

func gone(path string) bool {
	_, err := os.Stat(path)
	return os.IsNotExist(err)
}

// A Feed reads the sources of one run.
type Feed struct {
	Reader *orders.Reader
	// Columns is what Reader was given, to tell which folder names are fields.
	Columns   map[string]string
	Kafka     Kafka
	Positions *Positions
	// Follow says that Positions will be kept for a later run, so a last line
	// that is half written can wait.
	Follow bool

	// Row is given each new row, with the number of its source.
	Row func(source int64, row *orders.Row) error
	// Checkpoint is called whenever Positions covers exactly the rows given so far.
	Checkpoint func() error
	// Progress is told how many of the files' bytes are done.
	Progress func(done, total int64)

	Report Report
}

// A Report says what a Feed met.
type Report struct {
	Read      int      // files and topics
	Unchanged int      // files that an earlier run has read
	Identical int      // files with the same bytes as another
	Passed    int64    // rows that the Reader gave again, on the way to new ones
	Notes     []string // sentences for the user
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Read reads what is new in inputs: files, folders, "-" and kafka:// addresses.
func (f *Feed) Read(ctx context.Context, inputs []string) error {
	paths := slices.DeleteFunc(slices.Clone(inputs), isTopic)
	files, err := table.Find(paths...)
	if err != nil {
		return err
	}
	files, remove, err := table.Spool(files)
	if err != nil {
		return err
	}
	defer remove()
	f.Reader.Survey(files)
	if err := f.readFiles(ctx, files, paths); err != nil {
		return err
	}
	for _, input := range inputs {
		if isTopic(input) {
			if err := f.readTopic(ctx, input); err != nil {
				return err
			}
		}
	}
	return nil
}

// yieldFrom returns the function that passes on a source's rows.
func (f *Feed) yieldFrom(s *Source) func(*orders.Row) error {
	return func(row *orders.Row) error {
		s.Counted = s.Counted || row.Counted()
		s.Newest = max(s.Newest, row.Time, row.Hour*3600)
		return f.Row(s.Number, row)
	}
}
