package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// parquetSource makes a block of each row group.
type parquetSource struct {
	table  *Table
	groups []parquet.RowGroup
	leaves []*parquet.Column // one for each of the header's own columns
	rows   int64             // in the file
	before int64             // rows in the groups that were cut
}

func (t *Table) openParquet(in *input) (err error) {
	defer catch(&err, "Parquet file")
	f, size, err := t.seekable(in)
	if err != nil {
		return err
	}
	var magic [4]byte
	if _, err := f.ReadAt(magic[:], size-4); err != nil || size < 12 || string(magic[:]) != "PAR1" {
		return errors.Join(err, io.ErrUnexpectedEOF)
	}
	file, err := parquet.OpenFile(f, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return fmt.Errorf("damaged Parquet file: %w", err)
	}
	s := &parquetSource{table: t, groups: file.RowGroups(), rows: file.NumRows()}
	t.source = s
	t.Mapping, err = t.schema.match(s.flatten(nil, file.Root()), t.File.Folders)
	return err
}

// catch turns a panic into an error: the Parquet and Excel libraries trust
// some of the lengths in a file.
func catch(err *error, what string) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("damaged %s: %v", what, p)
	}
}

// flatten names each leaf by its path, less the levels that only wrap a list.
func (s *parquetSource) flatten(header []string, parent *parquet.Column) []string {
	for _, column := range parent.Columns() {
		if !column.Leaf() {
			header = s.flatten(header, column)
			continue
		}
		path := column.Path()
		if n := len(path); n > 2 && column.MaxRepetitionLevel() > 0 && (path[n-2] == "list" || path[n-2] == "bag") {
			path = path[:n-2]
		}
		header, s.leaves = append(header, strings.Join(path, ".")), append(s.leaves, column)
	}
	return header
}

func (s *parquetSource) cut() (_ cursor, size int64, err error) {
	defer catch(&err, "Parquet file")
	if len(s.groups) == 0 {
		return nil, 0, io.EOF
	}
	group := s.groups[0]
	c := &parquetCursor{line: s.before, end: s.before + group.NumRows()}
	for _, field := range s.table.wanted() {
		leaf := s.leaves[s.table.Columns[field]]
		c.columns = append(c.columns, parquetColumn{
			field:    field,
			pages:    group.ColumnChunks()[leaf.Index()].Pages(),
			spell:    speller(leaf.Type()),
			repeated: leaf.MaxRepetitionLevel() > 0,
			values:   make([]parquet.Value, 0, 512),
		})
	}
	c.whole = len(c.columns) >= len(s.leaves)
	s.groups, s.before = s.groups[1:], c.end
	return c, int64(float64(s.table.File.Size) * float64(group.NumRows()) / float64(max(s.rows, 1))), nil
}

type parquetCursor struct {
	columns   []parquetColumn
	whole     bool // they are all of the file's, so a row can be known to be empty
	line, end int64
}

func (c *parquetCursor) next(row *Row) (err error) {
	for empty := true; empty; {
		if c.line >= c.end || len(c.columns) == 0 {
			return io.EOF
		}
		c.line++
		empty = c.whole
		for i := range c.columns {
			column := &c.columns[i]
			cell, err := column.next()
			if errors.Is(err, io.EOF) {
				return fmt.Errorf("damaged Parquet file: a column ends before row %d", c.line)
			} else if err != nil {
				return err
			}
			row.Cells[column.field], empty = cell, empty && len(cell) == 0
		}
	}
	row.Line = c.line
	return nil
}

func (c *parquetCursor) release() {
	for _, column := range c.columns {
		parquet.Release(column.page)
		_ = column.pages.Close()
	}
}

// parquetColumn reads a column chunk a page at a time, which is several times
// faster than the library's rows.
type parquetColumn struct {
	field    int
	pages    parquet.Pages
	spell    func([]byte, parquet.Value) []byte // nil for text
	repeated bool

	page   parquet.Page
	reader parquet.ValueReader
	values []parquet.Value
	at     int
	text   []byte
}

func (c *parquetColumn) next() ([]byte, error) {
	if c.at == len(c.values) {
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
	if c.repeated {
		return c.nextList()
	}
	value := &c.values[c.at]
	c.at++
	switch {
	case value.IsNull():
		return nil, nil
	case c.spell == nil:
		return value.ByteArray(), nil
	}
	c.text = c.spell(c.text[:0], *value)
	return c.text, nil
}

func (c *parquetColumn) nextList() ([]byte, error) {
	for c.text = c.text[:0]; ; {
		if value := c.values[c.at]; !value.IsNull() {
			if len(c.text) > 0 {
				c.text = append(c.text, '|')
			}
			if c.spell == nil {
				c.text = append(c.text, value.ByteArray()...)
			} else {
				c.text = c.spell(c.text, value)
			}
		}
		if c.at++; c.at == len(c.values) {
			if err := c.fill(); errors.Is(err, io.EOF) {
				return c.text, nil
			} else if err != nil {
				return nil, err
			}
		}
		if c.values[c.at].RepetitionLevel() == 0 {
			return c.text, nil
		}
	}
}

func (c *parquetColumn) fill() (err error) {
	defer catch(&err, "Parquet file")
	for {
		if c.reader != nil {
			n, err := c.reader.ReadValues(c.values[:cap(c.values)])
			if c.values, c.at = c.values[:n], 0; n > 0 {
				return nil
			} else if err != nil && !errors.Is(err, io.EOF) {
				return fmt.Errorf("damaged Parquet file: %w", err)
			}
		}
		parquet.Release(c.page)
		c.page, c.reader = nil, nil
		page, err := c.pages.ReadPage()
		if err != nil {
			return fmt.Errorf("damaged Parquet file: %w", err)
		}
		c.page, c.reader = page, page.Values()
	}
}
