package table

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/valyala/fastjson"
)

// LinePrefix starts the keys of an order's line, with [Schema.Nested].
const LinePrefix = "line."

// lineArrays are the keys under which an order holds its lines.
var lineArrays = []string{"lineitems", "items", "lines", "orderlines", "orderitems", "products", "lineitemsedges", "lineitemsnodes"}

// A jsonParser turns a record into rows of keys and values.
type jsonParser struct {
	nested bool // as in Schema
	parser fastjson.Parser
	path   []byte

	record *fastjson.Value
	array  *fastjson.Value // of its lines, or nil
	left   int             // rows that nextRow has yet to give
	// Of a Debezium envelope: whether the row was deleted, and when it changed.
	deleted, changed *fastjson.Value
}

var jsonBools = map[bool]*fastjson.Value{false: fastjson.MustParse("false"), true: fastjson.MustParse("true")}

// parse takes a record, whose rows nextRow then gives.
func (p *jsonParser) parse(record []byte) error {
	p.array, p.deleted, p.left = nil, nil, 0
	record = bytes.TrimSpace(toUTF8(bytes.TrimPrefix(record, []byte(byteOrderMark))))
	if len(record) == 0 || p.nested && string(record) == "null" { // what follows a delete, for compaction
		return nil
	}
	if len(record) > maxJSONValues && countValues(record) > maxJSONValues {
		return fmt.Errorf("the record has more than the limit of %d values", maxJSONValues)
	}
	value, err := p.parser.ParseBytes(record)
	if err != nil || value.Type() != fastjson.TypeObject {
		return fmt.Errorf("%s is not a whole JSON object", message.Quote(string(record)))
	}
	if p.record, p.left = value, 1; p.nested {
		p.openEnvelope()
		p.path = p.path[:0]
		p.walk(p.record, func(key []byte, value *fastjson.Value) {
			if items := value.GetArray(); p.array == nil && len(items) > 0 && items[0].Type() == fastjson.TypeObject && slices.Contains(lineArrays, Fold(string(key))) {
				p.array, p.left = value, len(items)
			}
		})
	}
	return nil
}

// openEnvelope takes the row out of a Debezium change event, if the record is one.
func (p *jsonParser) openEnvelope() {
	event := cmp.Or(p.record.Get("payload"), p.record)
	op := string(event.GetStringBytes("op"))
	row := event.Get("after")
	if op == "d" {
		row = event.Get("before")
	}
	if len(op) == 1 && row.GetObject() != nil {
		p.record, p.deleted, p.changed = row, jsonBools[op == "d"], cmp.Or(event.Get("source", "ts_ms"), event.Get("ts_ms"))
	}
}

// nextRow calls visit for each value of the record's next row that is not an object.
func (p *jsonParser) nextRow(visit func(key []byte, value *fastjson.Value)) {
	p.path = p.path[:0]
	p.walk(p.record, visit)
	if lines := p.array.GetArray(); lines != nil {
		line := lines[len(lines)-p.left]
		p.path = append(p.path[:0], LinePrefix...)
		p.walk(cmp.Or(line.Get("node"), line), visit)
	}
	if p.left--; p.deleted != nil {
		if visit([]byte("__deleted"), p.deleted); p.changed != nil {
			visit([]byte("__source_ts_ms"), p.changed)
		}
	}
}

// keys calls visit with the keys of each of a record's rows.
func (p *jsonParser) keys(record []byte, visit func(key []byte)) error {
	err := p.parse(record)
	for p.left > 0 {
		p.nextRow(func(key []byte, _ *fastjson.Value) { visit(key) })
	}
	return err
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
		if p.path = append(p.path[:parent], key...); value == p.array {
			return
		} else if value.Type() != fastjson.TypeObject {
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
