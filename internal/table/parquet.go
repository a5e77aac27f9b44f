package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/salesrank/salesrank/internal/message"
)

// parquetSource makes a block of each row group.
type parquetSource struct {
	table  *Table
	file   *parquet.File
	leaves []*parquet.Column // one for each of the header's own columns
	group  int               // the next to cut
	before int64             // rows in the groups that were cut
}

func (t *Table) openParquet(in *input) (err error) {
	defer catch(&err, "Parquet file")
	f, size, err := t.seekable(in)
	if err != nil {
		return err
	}
	if err := checkFooter(f, size); err != nil {
		return err
	}
	file, err := parquet.OpenFile(f, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return damaged(err)
	}
	s := &parquetSource{table: t, file: file}
	t.source = s
	return t.match(s.flatten(nil, file.Root(), "", false))
}

// catch turns a panic into an error: the Parquet and Excel libraries trust
// some of the lengths in a file.
func catch(err *error, what string) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("damaged %s: %v", what, p)
	}
}

// flatten names each leaf by its path, less the levels that only wrap a list.
// Writers name those in several ways, so they are known by the list's annotation.
func (s *parquetSource) flatten(header []string, parent *parquet.Column, path string, inList bool) []string {
	children := parent.Columns()
	isList := false
	if logical := parent.Type().LogicalType(); logical != nil {
		_, isList = logical.Value.(*format.ListType)
	}
	for _, column := range children {
		name := path
		if wraps := (isList || inList) && len(children) == 1; !wraps {
			name = strings.TrimPrefix(path+"."+column.Name(), ".")
		}
		if column.Leaf() {
			header, s.leaves = append(header, name), append(s.leaves, column)
		} else {
			header = s.flatten(header, column, name, isList || column.Repeated() && (column.Name() == "list" || column.Name() == "bag"))
		}
	}
	return header
}

func (s *parquetSource) cut() (_ cursor, size int64, err error) {
	defer catch(&err, "Parquet file")
	groups := s.file.RowGroups()
	for s.group < len(groups) && groups[s.group].NumRows() == 0 { // its chunks may point anywhere
		s.group++
	}
	if s.group == len(groups) {
		return nil, 0, io.EOF
	}
	group := groups[s.group]
	c := &parquetCursor{line: s.before, end: s.before + group.NumRows()}
	for _, field := range s.table.wanted() {
		leaf := s.leaves[s.table.Columns[field]]
		if err := checkPages(s.file, &s.file.Metadata().RowGroups[s.group].Columns[leaf.Index()].MetaData); err != nil {
			return nil, 0, fmt.Errorf("column %s: %w", message.QuoteIfOdd(s.table.Column(field)), err)
		}
		c.columns = append(c.columns, parquetColumn{
			field:    field,
			pages:    group.ColumnChunks()[leaf.Index()].Pages(),
			format:   formatter(leaf.Type()),
			repeated: leaf.MaxRepetitionLevel() > 0,
			values:   make([]parquet.Value, 0, 512),
		})
	}
	c.whole = len(c.columns) >= len(s.leaves)
	s.group, s.before = s.group+1, c.end
	return c, int64(float64(s.table.File.Size) * float64(group.NumRows()) / float64(max(s.file.NumRows(), 1))), nil
}

type parquetCursor struct {
	columns   []parquetColumn
	whole     bool // they are all of the file's, so a row can be known to be empty
	line, end int64
}

func (c *parquetCursor) next(row *Row) (err error) {
	var bad error // the other columns must still move on
	for empty := true; empty; {
		if c.line >= c.end || len(c.columns) == 0 {
			return c.finish()
		}
		c.line++
		row.Line = c.line
		empty, bad = c.whole, nil
		for i := range c.columns {
			column := &c.columns[i]
			cell, err := column.next()
			if errors.Is(err, io.EOF) {
				return fmt.Errorf("damaged Parquet file: a column ends before row %d", c.line)
			} else if err != nil {
				return err
			}
			row.Cells[column.field], empty = cell, empty && len(cell) == 0
			if column.repeated && bad == nil {
				bad = row.checkList(column.field, column.items)
			}
		}
	}
	return bad
}

// finish returns io.EOF, unless a column has more rows than its group says.
func (c *parquetCursor) finish() error {
	for i := range c.columns {
		if _, err := c.columns[i].next(); err == nil {
			return fmt.Errorf("damaged Parquet file: a column goes on after row %d", c.line)
		}
	}
	return io.EOF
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
	format   func([]byte, parquet.Value) []byte // nil for text
	repeated bool

	page   parquet.Page
	reader parquet.ValueReader
	values []parquet.Value
	at     int
	text   []byte
	items  int // in the last list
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
	case c.format == nil:
		return value.ByteArray(), nil
	}
	c.text = c.format(c.text[:0], *value)
	return c.text, nil
}

func (c *parquetColumn) nextList() ([]byte, error) {
	for c.text, c.items = c.text[:0], 0; ; {
		if value := c.values[c.at]; !value.IsNull() {
			if c.items++; len(c.text) > 0 {
				c.text = append(c.text, '|')
			}
			if c.format == nil {
				c.text = append(c.text, value.ByteArray()...)
			} else {
				c.text = c.format(c.text, value)
			}
		}
		if len(c.text) > maxRecordSize {
			return nil, fmt.Errorf("a list is longer than the limit of %d MiB", maxRecordSize>>20)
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
				return damaged(err)
			}
		}
		parquet.Release(c.page)
		c.page, c.reader = nil, nil
		page, err := c.pages.ReadPage()
		if err != nil {
			return damaged(err)
		}
		c.page, c.reader = page, page.Values()
	}
}
