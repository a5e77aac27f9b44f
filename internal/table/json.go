package table

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/valyala/fastjson"
)

// jsonFormat is one object a line. A nested object's keys are joined to their
// parent's with a dot.
type jsonFormat struct {
	lineFormat
	table *Table
}

func (t *Table) openJSON(s *textSource) error {
	format := jsonFormat{table: t}
	data, err := s.head(format)
	if err != nil {
		return err
	}
	var (
		p      = jsonParser{nested: t.schema.Nested}
		header []string
		first  error
		seen   = map[string]bool{}
	)
	for line := range bytes.Lines(data) {
		err := p.keys(line, func(key []byte) {
			if !seen[string(key)] && len(header) < maxColumns {
				seen[string(key)] = true
				header = append(header, string(key))
			}
		})
		if first == nil {
			first = err
		}
	}
	switch {
	case header == nil && first != nil:
		return fmt.Errorf("%w; want one object a line, or an array of objects", first)
	case header == nil && !s.eof:
		return errLongRecord(s.at.Lines + 1)
	case header == nil:
		return nil
	}
	s.format = format
	return t.match(header)
}

func (f jsonFormat) parse(block textBlock) cursor {
	c := newJSONCursor(f.table)
	c.textBlock = block
	return c
}

func newJSONCursor(t *Table) *jsonCursor {
	return &jsonCursor{jsonParser: jsonParser{nested: t.schema.Nested}, table: t, words: t.schema.vocabulary(), fields: map[string][]int{}}
}

type jsonCursor struct {
	textBlock
	jsonParser
	table  *Table
	words  vocabulary
	fields map[string][]int // for each key met
	cells  []byte
}

func (c *jsonCursor) next(row *Row) error {
	for c.left > 0 || len(c.data) > 0 {
		if c.left == 0 {
			line := c.cutLine()
			row.Line = c.lines
			if err := c.parse(line); err != nil {
				return row.Errorf(-1, "%v", err)
			}
		}
		if c.left > 0 {
			if filled, err := c.read(row); filled {
				return err
			}
		}
	}
	return io.EOF
}

// read takes the parsed record's next row, and reports whether it has any keys.
func (c *jsonCursor) read(row *Row) (filled bool, err error) {
	for field, column := range c.table.Columns {
		if column < c.table.own {
			row.Cells[field] = nil
		}
	}
	c.cells = c.cells[:0]
	c.nextRow(func(key []byte, value *fastjson.Value) {
		filled = true
		for _, field := range c.fieldsOf(key) {
			if row.Cells[field] != nil && string(key) != c.table.Column(field) {
				continue // the record has the key in both cases
			}
			start := len(c.cells)
			c.cells = appendJSON(c.cells, value)
			row.Cells[field] = c.cells[start:]
			if items := value.GetArray(); len(items) > 1 && err == nil {
				err = row.checkList(field, len(items))
			}
		}
	})
	return filled, err
}

// fieldsOf returns the fields that a key fills: those of its column, in either
// case, or for a key that the header lacks, the free ones that it would have had.
func (c *jsonCursor) fieldsOf(key []byte) []int {
	fields, ok := c.fields[string(key)]
	if ok {
		return fields
	}
	t, name := c.table, string(key)
	late := &t.Mapping
	if _, known := c.words[Fold(name)]; known && !slices.Contains(t.Header, name) {
		m, _ := t.schema.match(append(slices.Clone(t.Header[:t.own]), name), t.File.Folders, nil) // the header itself passed
		late = &m
	}
	for field, column := range t.Columns {
		if column < 0 && field < len(t.schema.Fields) && late.Has(field) && late.Column(field) == name ||
			column >= 0 && column < t.own && strings.EqualFold(t.Header[column], name) {
			fields = append(fields, field)
		}
	}
	c.fields[name] = fields
	return fields
}
