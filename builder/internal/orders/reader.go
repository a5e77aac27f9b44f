package orders

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/salesrank/salesrank/builder/internal/dates"
	"github.com/salesrank/salesrank/internal/table"
)

// Options says how to read. The zero value recognises everything by itself.
type Options struct {
	// Columns gives a header for a field's name, or "" to leave the field unread.
	Columns map[string]string
	// Encoding is as in table.Schema.
	Encoding string
	// Zone is for times that have no offset; nil is UTC.
	Zone *time.Location
	// DateOrder is decided from the input when it is Undecided.
	DateOrder dates.Order
	// States adds states, or gives known ones another kind.
	States map[string]Kind
	// Exclude lists products whose rows are dropped.
	Exclude []string
	// SkipBad is how many bad rows may be left out before reading fails.
	SkipBad int
}

// Fingerprint is equal for options under which every input gives the same rows.
// It leaves out DateOrder, which may be learnt later, and SkipBad.
func (o Options) Fingerprint() string {
	var words []string
	for _, field := range slices.Sorted(maps.Keys(o.Columns)) {
		words = append(words, fmt.Sprintf("--column %s=%s", field, table.Fold(o.Columns[field])))
	}
	for state, kind := range o.States {
		words = append(words, fmt.Sprintf("--state-kind %q", stateName(state)+"="+kind.String()))
	}
	for _, product := range o.Exclude {
		words = append(words, fmt.Sprintf("--exclude %q", product))
	}
	slices.Sort(words)
	return strings.Join(append(slices.Compact(words), "--tz "+o.Zone.String()), " ")
}

// Reader reads the files of one run and keeps their Summary. Its methods may be
// called for several files at once.
type Reader struct {
	options  Options
	schema   *table.Schema
	states   map[string]Kind
	excluded map[string]bool
	order    dateOrder

	mu      sync.Mutex
	summary Summary

	recordsMu sync.Mutex
	records   map[string]*recordSource
}

// NewReader fails if the options name a field that does not exist.
func NewReader(options Options) (*Reader, error) {
	r := &Reader{
		options:  options,
		schema:   Schema(options.Columns),
		states:   maps.Clone(knownStates),
		excluded: map[string]bool{},
		records:  map[string]*recordSource{},
	}
	r.order.order, r.schema.Encoding = options.DateOrder, options.Encoding
	for state, kind := range options.States {
		r.states[stateName(state)] = kind
	}
	for _, product := range options.Exclude {
		r.excluded[product] = true
	}
	return r, table.CheckColumns(options.Columns, r.schema)
}

// Read yields a file's rows, unpaid ones too, and allocates nothing for each.
// An error from yield ends it.
func (r *Reader) Read(ctx context.Context, file table.File, yield func(*Row) error) error {
	files, remove, err := table.Spool([]table.File{file}) // its dates may need a second pass
	if err != nil {
		return err
	}
	defer remove()
	t, err := table.Open(files[0], r.schema)
	if err != nil {
		return err
	}
	defer t.Close()
	return r.newCleaner(t).readAll(ctx, yield)
}

// Position is how far a growing file has been read. It holds nothing of the
// file's content, and can be stored as JSON.
type Position = table.Position

// ErrNotResumable is ReadFrom's answer, before any row, for a file that can
// only be read whole: one that is compressed, Parquet, a workbook or a pipe.
var ErrNotResumable = errors.New("the file can only be read whole")

// ReadFrom is Read for a text file that grows. It starts at from, the zero
// Position or one that it returned, and leaves a last line that has no end yet.
func (r *Reader) ReadFrom(ctx context.Context, file table.File, from Position, yield func(*Row) error) (Position, error) {
	t, err := table.Follow(file, r.schema, from)
	if err != nil {
		return from, err
	}
	defer t.Close()
	if _, ok := t.Position(); !ok {
		return from, ErrNotResumable
	}
	c := r.newCleaner(t)
	c.groups.linesBefore = from.Lines
	if err := c.readAll(ctx, yield); err != nil {
		return from, err
	}
	end, _ := t.Position()
	return end, nil
}

// recordSource is a topic: its parser, and a cleaner for each set of keys.
type recordSource struct {
	parser   *table.Records
	cleaners map[*table.Table]*cleaner
}

// ReadRecord yields the row of one JSON object, which stands on its own. Source
// and number say where it came from, for messages.
func (r *Reader) ReadRecord(source string, number int64, record []byte, yield func(*Row) error) error {
	r.recordsMu.Lock()
	defer r.recordsMu.Unlock()
	const mostShapes = 1024
	s := r.records[source]
	if s == nil || len(s.cleaners) > mostShapes {
		s = &recordSource{table.NewRecords(source, r.schema), map[*table.Table]*cleaner{}}
		r.records[source] = s
	}
	row, err := s.parser.Parse(record, number)
	if err != nil {
		r.account(&tally{rows: 1})
		return r.skip(err)
	}
	c := s.cleaners[row.Table]
	if c == nil {
		c = r.newCleaner(row.Table)
		c.topic = true
		s.cleaners[row.Table] = c
		r.describe(c)
	}
	c.tally = tally{rows: 1}
	defer r.account(&c.tally)
	return c.clean(context.Background(), row, yield)
}
