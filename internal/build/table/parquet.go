package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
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
	s.groups, s.before = s.groups[1:], c.end
	return c, int64(float64(s.table.File.Size) * float64(group.NumRows()) / float64(max(s.rows, 1))), nil
}

type parquetCursor struct {
	columns   []parquetColumn
	line, end int64
}

func (c *parquetCursor) next(row *Row) (err error) {
	for empty := true; empty; {
		if c.line >= c.end {
			return io.EOF
		}
		c.line++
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
		if len(c.columns) == 0 {
			c.line = c.end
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

// speller returns the function that appends a column's values as the text that
// [Row] describes, or nil if they are text already.
func speller(t parquet.Type) func([]byte, parquet.Value) []byte {
	integer := parquet.Value.Int64
	if t.Kind() == parquet.Int32 {
		integer = func(v parquet.Value) int64 { return int64(v.Int32()) }
	}
	var logical format.LogicalTypeValue
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) []byte {
			start := len(dst)
			if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
				dst = strconv.AppendInt(dst, integer(v), 10)
			} else {
				dst = appendBigEndian(dst, v.ByteArray())
			}
			return insertPoint(dst, start, int(min(logical.Scale, 100)))
		}
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte {
			return time.Unix(integer(v)*secondsInDay, 0).UTC().AppendFormat(dst, time.DateOnly)
		}
	case *format.TimeType:
		return timeSpeller(integer, logical.Unit, time.TimeOnly)
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeSpeller(integer, logical.Unit, time.RFC3339Nano)
		}
		return timeSpeller(integer, logical.Unit, "2006-01-02T15:04:05.999999999")
	case *format.UUIDType:
		return func(dst []byte, v parquet.Value) []byte {
			b := v.ByteArray()
			return fmt.Appendf(dst, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	case *format.IntType:
		if !logical.IsSigned {
			mask := ^uint64(0) >> (64 - min(uint8(logical.BitWidth), 64))
			return func(dst []byte, v parquet.Value) []byte { return strconv.AppendUint(dst, v.Uint64()&mask, 10) }
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return func(dst []byte, v parquet.Value) []byte { return strconv.AppendBool(dst, v.Boolean()) }
	case parquet.Int32, parquet.Int64:
		return func(dst []byte, v parquet.Value) []byte { return strconv.AppendInt(dst, integer(v), 10) }
	case parquet.Int96:
		return appendInt96
	case parquet.Float:
		return func(dst []byte, v parquet.Value) []byte { return appendFloat(dst, float64(v.Float()), 32) }
	case parquet.Double:
		return func(dst []byte, v parquet.Value) []byte { return appendFloat(dst, v.Double(), 64) }
	default:
		return nil
	}
}

const secondsInDay = 24 * 60 * 60

func timeSpeller(integer func(parquet.Value) int64, unit format.TimeUnit, layout string) func([]byte, parquet.Value) []byte {
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return func(dst []byte, v parquet.Value) []byte {
		n := integer(v)
		return time.Unix(n/perSecond, n%perSecond*tick).UTC().AppendFormat(dst, layout)
	}
}

// appendInt96 spells Spark's timestamp: nanoseconds in a day, then a Julian day.
func appendInt96(dst []byte, v parquet.Value) []byte {
	const julianDayOf1970 = 2440588
	words := v.Int96()
	nanoseconds := int64(words[1])<<32 | int64(words[0])
	return time.Unix((int64(words[2])-julianDayOf1970)*secondsInDay, nanoseconds).UTC().AppendFormat(dst, time.RFC3339Nano)
}

// appendFloat leaves NaN empty, since pandas writes it for a missing value.
func appendFloat(dst []byte, f float64, size int) []byte {
	if f != f {
		return dst
	}
	return strconv.AppendFloat(dst, f, 'f', -1, size)
}

// appendBigEndian appends a two's-complement integer in decimal.
func appendBigEndian(dst, number []byte) []byte {
	negative := len(number) > 0 && number[0] >= 0x80
	if negative || len(number) > 16 {
		n := new(big.Int).SetBytes(number)
		if negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(number))))
		}
		return n.Append(dst, 10)
	}
	var padded [16]byte
	copy(padded[16-len(number):], number)
	hi, lo := binary.BigEndian.Uint64(padded[:]), binary.BigEndian.Uint64(padded[8:])
	if hi == 0 {
		return strconv.AppendUint(dst, lo, 10)
	}
	upper, lower := bits.Div64(hi, lo, 1e19) // hi is below 2^63
	dst = strconv.AppendUint(dst, upper, 10)
	return padDigits(strconv.AppendUint(dst, lower, 10), len(dst), 19)
}

// padDigits puts zeros before text[start:] until it is width long.
func padDigits(text []byte, start, width int) []byte {
	for len(text)-start < width {
		text = slices.Insert(text, start, '0')
	}
	return text
}

// insertPoint divides the integer at text[start:] by ten to the power of scale.
func insertPoint(text []byte, start, scale int) []byte {
	if scale <= 0 {
		return text
	}
	if text[start] == '-' {
		start++
	}
	text = padDigits(text, start, scale+1)
	return slices.Insert(text, len(text)-scale, '.')
}
