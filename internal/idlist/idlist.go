// Package idlist reads the files of product ids that people keep, such as the
// recalled products or those in stock, and notices when they change.
package idlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/salesrank/salesrank/internal/build/table"
	"github.com/salesrank/salesrank/rankfile"
)

// maxBytes holds 40M ten-character ids twice over.
const maxBytes = 1 << 30

var schema = &table.Schema{Fields: []table.Field{{
	Name: "product", Required: true,
	Headers: []string{"product", "product id", "sku", "asin", "stock code", "item id", "id"},
}}}

// Read returns the ids in a file: one on each line, a JSON array of strings, or
// any table that has a product column. Spaces around an id are dropped unless it
// is in double quotes. There are no comments, since an id may start with anything.
func Read(path string) ([]string, error) {
	ids, err := read(path)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if len(id) > rankfile.MaxTextBytes || !utf8.ValidString(id) {
			return nil, fmt.Errorf("%s: %s is no id: want UTF-8 text of at most %d bytes", path, table.Quote(id), rankfile.MaxTextBytes)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" }), nil
}

func read(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxBytes:
		return nil, fmt.Errorf("%s has %d bytes, and a list of products may have %d", path, info.Size(), maxBytes)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, isText := decode(data)
	if ids, ok := parseJSON(text); ok {
		return ids, nil
	}

	t, err := table.Open(table.File{Path: path, Size: info.Size()}, schema)
	if err == nil {
		defer t.Close()
	}
	// The table reader skips what stands above a header, so it would lose the
	// start of a plain list in which some product is called "id".
	if !isText || startsJSON(text) || err == nil && len(t.Header) > 1 {
		if err != nil {
			return nil, err
		}
		return readColumn(t)
	}
	ids, err := parseLines(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return ids, nil
}

// decode reads UTF-8, UTF-16 or Windows-1252.
func decode(data []byte) (text string, isText bool) {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 { // the usual case, with one copy
		return strings.TrimLeft(string(data), "\ufeff"), true
	}
	var fallback transform.Transformer = transform.Nop
	switch {
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case !utf8.Valid(data):
		fallback = charmap.Windows1252.NewDecoder()
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(fallback), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", false
	}
	return strings.TrimLeft(string(data), "\ufeff"), true
}

// startsJSON tells JSON from ids such as "{GUID}" or "[A]".
func startsJSON(text string) bool {
	rest := strings.TrimLeft(text, "[{ \t\r\n")
	return strings.HasPrefix(rest, `"`) && strings.ContainsAny(text[:len(text)-len(rest)], "[{") ||
		strings.HasPrefix(text, "[") && json.Valid([]byte(text))
}

// parseJSON reads ["A", "B"], also as the "products" of an object.
func parseJSON(text string) ([]string, bool) {
	var list struct{ Products []string }
	switch text = strings.TrimSpace(text); {
	case strings.HasPrefix(text, "["):
		err := json.Unmarshal([]byte(text), &list.Products)
		return list.Products, err == nil
	case strings.HasPrefix(text, "{"):
		err := json.Unmarshal([]byte(text), &list)
		return list.Products, err == nil && list.Products != nil
	}
	return nil, false
}

func readColumn(t *table.Table) ([]string, error) {
	var ids []string
	for {
		row, err := t.Next()
		switch {
		case errors.Is(err, io.EOF):
			return ids, nil
		case err != nil:
			return nil, err
		}
		ids = append(ids, string(row.Cells[0]))
	}
}

func parseLines(text string) ([]string, error) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	ids := make([]string, 0, min(strings.Count(text, "\n")+1, len(text)/8)) // empty lines must not claim much
	number, separated := 0, 0
	for line := range strings.Lines(text) {
		number++
		id := strings.TrimSpace(line)
		if inside, ok := unquote(id); ok {
			id = inside
		} else if strings.Trim(id, ",;\t") == "" {
			continue // a spreadsheet's empty row
		} else if strings.ContainsAny(id, ",;\t|") {
			separated++
		}
		if len(id) > rankfile.MaxTextBytes {
			return nil, fmt.Errorf("line %d: %s has %d bytes, and an id has at most %d; put one id on each line",
				number, table.Quote(id), len(id), rankfile.MaxTextBytes)
		}
		ids = append(ids, id)
	}
	if 2*separated > len(ids) {
		example := ids[slices.IndexFunc(ids, func(id string) bool { return strings.ContainsAny(id, ",;\t|") })]
		return nil, fmt.Errorf(`%s looks like several columns, and none is headed "product"; add a header, or put each id in double quotes on a line of its own`,
			table.Quote(example))
	}
	if len(ids) > 0 && slices.ContainsFunc(schema.Fields[0].Headers, func(h string) bool { return table.Fold(h) == table.Fold(ids[0]) }) {
		ids = ids[1:]
	}
	return ids, nil
}

// unquote reads a line that is one quoted CSV cell.
func unquote(line string) (string, bool) {
	if len(line) < 2 || line[0] != '"' || line[len(line)-1] != '"' {
		return "", false
	}
	inside := line[1 : len(line)-1]
	return strings.ReplaceAll(inside, `""`, `"`), !strings.Contains(strings.ReplaceAll(inside, `""`, ""), `"`)
}
