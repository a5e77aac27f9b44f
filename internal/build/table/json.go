package table

import (
	"bytes"
	"encoding/json"
	"errors"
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
	return &jsonCursor{textBlock: block, table: f.table, fields: map[string][]int{}}
}

type jsonCursor struct {
	textBlock
	jsonParser
	table  *Table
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

// fieldsOf returns the fields that a key fills. One that the header lacks
// fills those that it would have, if they are free or it is only spelled
// another way.
func (c *jsonCursor) fieldsOf(key []byte) []int {
	fields, ok := c.fields[string(key)]
	if ok {
		return fields
	}
	t, name := c.table, string(key)
	m, column := t.Mapping, t.Find(name)
	late := column < 0
	if late && t.schema.likeness([]string{name}) > 1 {
		column = t.own
		m, _ = t.schema.match(append(slices.Clone(t.Header[:t.own]), name), t.File.Folders) // the header itself passed
	}
	for field := range m.Columns {
		if column >= 0 && column < m.own && m.Columns[field] == column && (!late || !t.Has(field)) {
			fields = append(fields, field)
		}
	}
	c.fields[name] = fields
	return fields
}

type jsonParser struct {
	parser  fastjson.Parser
	path    []byte
	scratch []byte
}

// parse calls visit for each value of a record that is not an object.
func (p *jsonParser) parse(record []byte, visit func(key []byte, value *fastjson.Value)) error {
	p.scratch = p.scratch[:0]
	record = bytes.TrimSpace(toUTF8(bytes.TrimPrefix(record, []byte(byteOrderMark)), &p.scratch))
	if len(record) == 0 {
		return nil
	}
	value, err := p.parser.ParseBytes(record)
	if err != nil || value.Type() != fastjson.TypeObject {
		return fmt.Errorf("%s is not a whole JSON object", Quote(string(record)))
	}
	p.path = p.path[:0]
	p.walk(value, visit)
	return nil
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
		return value.MarshalTo(dst) // a number keeps its digits
	}
}

// Records parses JSON objects that arrive one at a time, as from a topic. Each
// is matched with the schema by its own keys.
type Records struct {
	file   File
	schema *Schema
	parser jsonParser
	keys   []byte
	shapes map[string]*recordShape // by keys
}

type recordShape struct {
	cursor jsonCursor
	row    Row
}

// NewRecords returns a parser whose errors call the source name.
func NewRecords(name string, schema *Schema) *Records {
	return &Records{file: File{Path: name}, schema: schema, shapes: map[string]*recordShape{}}
}

// Parse returns a record's row, which lasts until the next call, or a
// [*RowError]. Records with the same keys get the same [Row.Table].
func (r *Records) Parse(record []byte, line int64) (*Row, error) {
	r.keys = r.keys[:0]
	err := r.parser.parse(record, func(key []byte, _ *fastjson.Value) { r.keys = append(append(r.keys, key...), 0) })
	shape := r.shapes[string(r.keys)]
	if err == nil && shape == nil {
		shape, err = r.newShape()
	}
	if err != nil {
		return nil, &RowError{File: r.file.Name(), Line: line, Problem: err.Error()}
	}
	shape.row.Line = line
	_, err = shape.cursor.read(record, &shape.row)
	return &shape.row, err
}

func (r *Records) newShape() (*recordShape, error) {
	header := strings.Split(strings.TrimSuffix(string(r.keys), "\x00"), "\x00")
	if len(header) > maxColumns {
		return nil, fmt.Errorf("the record has more than the limit of %d keys", maxColumns)
	}
	t := newTable(r.file, r.schema)
	var err error
	if t.Mapping, err = r.schema.match(header, nil); err != nil {
		return nil, err
	}
	if len(r.shapes) >= 256 {
		clear(r.shapes)
	}
	shape := &recordShape{jsonCursor{table: t, fields: map[string][]int{}}, t.newRow()}
	r.shapes[string(r.keys)] = shape
	return shape, nil
}

// startsJSONArray tells what follows "[" in an array of objects from a title.
func startsJSONArray(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("{")) || string(text) == "]"
}

// arrayAsLines returns the items of a JSON array, one a line.
func arrayAsLines(s *textSource) (*textSource, error) {
	items := &arrayReader{limit: io.LimitedReader{R: io.MultiReader(bytes.NewReader(s.rest), s.in.Reader), N: maxRecordSize}}
	items.decoder = json.NewDecoder(&items.limit)
	if _, err := items.decoder.Token(); err != nil {
		return nil, err
	}
	s.in.wrap(items)
	return &textSource{in: s.in}, nil
}

type arrayReader struct {
	limit   io.LimitedReader
	decoder *json.Decoder
	item    json.RawMessage
	line    bytes.Buffer
	count   int64
}

func (a *arrayReader) Read(p []byte) (int, error) {
	if a.line.Len() == 0 {
		if err := a.nextItem(); err != nil {
			return 0, err
		}
	}
	return a.line.Read(p)
}

func (a *arrayReader) nextItem() (err error) {
	a.count++
	a.limit.N = maxRecordSize
	if a.decoder.More() {
		if err = a.decoder.Decode(&a.item); err == nil {
			err = json.Compact(&a.line, a.item)
			a.line.WriteByte('\n')
		}
	} else if _, err = a.decoder.Token(); err == nil {
		if _, err = a.decoder.Token(); errors.Is(err, io.EOF) {
			return io.EOF
		}
		return errors.New("something follows the JSON array")
	}
	switch {
	case err == nil:
		return nil
	case a.limit.N == 0:
		return errLongRecord(a.count)
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return fmt.Errorf("item %d of the JSON array: %w", a.count, err)
}
