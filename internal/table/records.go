package table

import (
	"fmt"
	"strings"

	"github.com/valyala/fastjson"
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
	shape := &recordShape{newJSONCursor(t), t.newRow()}
	r.shapes[string(r.keys)] = shape
	return shape, nil
}
