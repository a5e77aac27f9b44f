package table

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/salesrank/salesrank/internal/message"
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
		p      jsonParser
		header []string
		first  error
		seen   = map[string]bool{}
	)
	for line := range bytes.Lines(data) {
		err := p.parse(line, func(key []byte, _ *fastjson.Value) {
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
	t.Mapping, err = t.schema.match(header, t.File.Folders)
	return err
}

func (f jsonFormat) parse(block textBlock) cursor {
	c := newJSONCursor(f.table)
	c.textBlock = block
	return c
}

func newJSONCursor(t *Table) *jsonCursor {
	return &jsonCursor{table: t, words: t.schema.vocabulary(), fields: map[string][]int{}}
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
	for len(c.data) > 0 {
		line := c.cutLine()
		row.Line = c.lines
		if empty, err := c.read(line, row); err != nil || !empty {
			return err
		}
	}
	return io.EOF
}

func (c *jsonCursor) read(record []byte, row *Row) (empty bool, err error) {
	for field, column := range c.table.Columns {
		if column < c.table.own {
			row.Cells[field] = nil
		}
	}
	c.cells, empty = c.cells[:0], true
	err = c.parse(record, func(key []byte, value *fastjson.Value) {
		empty = false
		for _, field := range c.fieldsOf(key) {
			if row.Cells[field] != nil && string(key) != c.table.Column(field) {
				continue // the record has the key in both cases
			}
			start := len(c.cells)
			c.cells = appendJSON(c.cells, value)
			row.Cells[field] = c.cells[start:]
		}
	})
	if err != nil {
		return false, row.Errorf(-1, "%v", err)
	}
	return empty, nil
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
		m, _ := t.schema.match(append(slices.Clone(t.Header[:t.own]), name), t.File.Folders) // the header itself passed
		late = &m
	}
	for field, column := range t.Columns {
		if column < 0 && late.Has(field) && late.Column(field) == name ||
			column >= 0 && column < t.own && strings.EqualFold(t.Header[column], name) {
			fields = append(fields, field)
		}
	}
	c.fields[name] = fields
	return fields
}

type jsonParser struct {
	parser fastjson.Parser
	path   []byte
}

// parse calls visit for each value of a record that is not an object.
func (p *jsonParser) parse(record []byte, visit func(key []byte, value *fastjson.Value)) error {
	record = bytes.TrimSpace(toUTF8(bytes.TrimPrefix(record, []byte(byteOrderMark))))
	if len(record) == 0 {
		return nil
	}
	if len(record) > maxJSONValues && countValues(record) > maxJSONValues {
		return fmt.Errorf("the record has more than the limit of %d values", maxJSONValues)
	}
	value, err := p.parser.ParseBytes(record)
	if err != nil || value.Type() != fastjson.TypeObject {
		return fmt.Errorf("%s is not a whole JSON object", message.Quote(string(record)))
	}
	p.path = p.path[:0]
	p.walk(value, visit)
	return nil
}

// maxJSONValues bounds the parser's memory, which is some hundred bytes a value.
const maxJSONValues = 100_000

// countValues counts the marks, outside strings, that a value may follow.
func countValues(record []byte) (n int) {
	inString := false
	for i := 0; i < len(record); i++ {
		switch c := record[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

func (p *jsonParser) walk(object *fastjson.Value, visit func([]byte, *fastjson.Value)) {
	parent := len(p.path)
	object.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		if p.path = append(p.path[:parent], key...); value.Type() != fastjson.TypeObject {
			visit(p.path, value)
		} else if len(p.path) < 256 { // no header is longer, and each key below would copy it
			p.path = append(p.path, '.')
			p.walk(value, visit)
		}
	})
}

func appendJSON(dst []byte, value *fastjson.Value) []byte {
	switch value.Type() {
	case fastjson.TypeNull:
		return dst
	case fastjson.TypeString:
		return append(dst, value.GetStringBytes()...)
	case fastjson.TypeArray:
		for i, item := range value.GetArray() {
			if i > 0 {
				dst = append(dst, '|')
			}
			dst = appendJSON(dst, item)
		}
		return dst
	default:
		// A number keeps its digits. NaN is how Python writes a missing value.
		if text := value.MarshalTo(dst); string(text[len(dst):]) != "NaN" {
			return text
		}
		return dst
	}
}
