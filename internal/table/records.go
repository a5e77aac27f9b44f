package table

import (
	"fmt"
	"strings"
)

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
	cursor *jsonCursor
	row    Row
}

// NewRecords returns a parser whose errors call the source name.
func NewRecords(name string, schema *Schema) *Records {
	return &Records{file: File{Path: name}, schema: schema, parser: jsonParser{nested: schema.Nested}, shapes: map[string]*recordShape{}}
}

// Parse calls use with each of a record's rows, which lasts until use returns. A
// record that cannot be read is a [*RowError]. Records with the same keys get the
// same [Row.Table].
func (r *Records) Parse(record []byte, line int64, use func(*Row) error) error {
	r.keys = r.keys[:0]
	err := r.parser.keys(record, func(key []byte) { r.keys = append(append(r.keys, key...), 0) })
	shape := r.shapes[string(r.keys)]
	if err == nil && len(r.keys) == 0 {
		return nil
	} else if err == nil && shape == nil {
		shape, err = r.newShape(record)
	}
	if err != nil {
		return &RowError{File: r.file.Name(), Line: line, Problem: err.Error()}
	}
	shape.row.Line = line
	return shape.each(record, use)
}

func (s *recordShape) each(record []byte, use func(*Row) error) error {
	err := s.cursor.parse(record)
	for err == nil && s.cursor.left > 0 {
		s.cursor.read(&s.row)
		err = use(&s.row)
	}
	return err
}

func (r *Records) newShape(record []byte) (*recordShape, error) {
	var header []string
	seen := make(map[string]bool)
	for key := range strings.SplitSeq(strings.TrimSuffix(string(r.keys), "\x00"), "\x00") {
		if !seen[key] {
			seen[key], header = true, append(header, key)
		}
	}
	if len(header) > maxColumns {
		return nil, fmt.Errorf("the record has more than the limit of %d keys", maxColumns)
	}
	t := newTable(r.file, r.schema)
	t.peek = func(all *Schema, visit func(*Row) bool) {
		_ = NewRecords("", all).Parse(record, 0, func(row *Row) error { visit(row); return nil })
	}
	if err := t.match(header); err != nil {
		return nil, err
	}
	if len(r.shapes) >= 256 {
		clear(r.shapes)
	}
	shape := &recordShape{newJSONCursor(t), t.newRow()}
	r.shapes[string(r.keys)] = shape
	return shape, nil
}
