package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/salesrank/salesrank/internal/message"
)

// Field is a column that a caller wants.
type Field struct {
	// Name is what --column and messages call it.
	Name string
	// Headers are the headers that mean it, best first; Name comes before them
	// unless it is listed. Case, spaces and punctuation do not matter.
	Headers  []string
	Required bool
}

// Schema says which fields to read. A field is known by its index in Fields.
// Where two fields answer to one header, the earlier field takes it.
type Schema struct {
	Fields []Field
	// Columns holds the user's --column choices: a header for a field's name,
	// or "" to leave the field unread. Names of other fields are ignored.
	Columns map[string]string
	// Refine, if set, corrects a mapping from its context with [Mapping.Set],
	// before required fields are checked. It may run on several goroutines, and
	// more than once for a file.
	Refine func(*Mapping) error
	// Encoding names that of text files, and must pass [CheckEncoding].
	Encoding string

	lines bool // for OpenLines
}

// CheckColumns refuses a --column choice for a field that no schema has.
func CheckColumns(columns map[string]string, schemas ...*Schema) error {
	var names []string
	for _, schema := range schemas {
		for _, field := range schema.Fields {
			if !slices.Contains(names, field.Name) {
				names = append(names, field.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--column: there is no field %s; the fields are %s", message.Quote(name), strings.Join(names, ", "))
		}
	}
	return nil
}

// Mapping says which column is read as which field.
type Mapping struct {
	// Header is the file's own header, then the names of its name=value folders.
	Header []string
	// Columns has each field's index in Header, or -1.
	Columns []int

	schema *Schema
	folded []string // Header, by Fold
	own    int      // how much of Header is the file's own
	chosen []bool   // the fields that the user decided
}

// Has reports whether the header has a column for field. In JSON Lines the
// header is the keys of the first records, and a later one may still fill it.
func (m *Mapping) Has(field int) bool { return m.Columns[field] >= 0 }

// Column returns the header that is read as field, or "".
func (m *Mapping) Column(field int) string {
	if !m.Has(field) {
		return ""
	}
	return m.Header[m.Columns[field]]
}

// Find returns the index in Header of the first of headers that is there, or -1.
func (m *Mapping) Find(headers ...string) int {
	for _, header := range headers {
		if i := slices.Index(m.Header, header); i >= 0 && i < m.own {
			return i
		}
		if folded := Fold(header); folded != "" {
			if i := slices.Index(m.folded, folded); i >= 0 {
				return i
			}
		}
	}
	return -1
}

// Set reads field from a column, or from none if column is -1, unless the user
// chose for that field. Two fields may share a column.
func (m *Mapping) Set(field, column int) {
	if !m.chosen[field] {
		m.Columns[field] = column
	}
}

// String lists what is read as what: "product=asin category=category".
func (m *Mapping) String() string {
	var pairs []string
	for i, field := range m.schema.Fields {
		if m.Has(i) {
			pairs = append(pairs, field.Name+"="+message.QuoteIfOdd(m.Column(i)))
		}
	}
	return strings.Join(pairs, " ")
}

// Fold reduces a header or keyword to its letters and digits, in lower case.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func unmapped(s *Schema) Mapping {
	return Mapping{schema: s, Columns: slices.Repeat([]int{-1}, len(s.Fields)), chosen: make([]bool, len(s.Fields))}
}

// recognise maps a header by the user's choices and by names alone.
func (s *Schema) recognise(header []string, folders []Folder) Mapping {
	m := unmapped(s)
	m.Header, m.own = slices.Clone(header), len(header)
	for _, folder := range folders {
		m.Header = append(m.Header, folder.Name)
	}
	for _, name := range m.Header {
		m.folded = append(m.folded, Fold(name))
	}
	for i, field := range s.Fields {
		if choice, ok := s.Columns[field.Name]; ok {
			if m.chosen[i] = true; choice != "" {
				m.Columns[i] = m.Find(choice)
			}
		}
	}
	for i, field := range s.Fields {
		names := field.Headers
		if !slices.ContainsFunc(names, func(name string) bool { return Fold(name) == Fold(field.Name) }) {
			names = append([]string{field.Name}, names...)
		}
		for _, name := range names {
			if column := m.Find(name); column >= 0 && !slices.Contains(m.Columns, column) {
				m.Set(i, column)
				break
			}
		}
	}
	return m
}

// match maps a header, and refuses one that will not do.
func (s *Schema) match(header []string, folders []Folder) (Mapping, error) {
	m := s.recognise(header, folders)
	if s.Refine != nil {
		if err := s.Refine(&m); err != nil {
			return m, err
		}
	}
	for i, field := range s.Fields {
		switch choice := s.Columns[field.Name]; {
		case m.Has(i):
			if column := m.Columns[i]; column < m.own && slices.Contains(header[column+1:], header[column]) {
				return m, fmt.Errorf("two columns are named %s, so either could be the %s; rename one", message.Quote(header[column]), field.Name)
			}
		case choice != "":
			return m, fmt.Errorf("--column %s: there is no column %s among %s", field.Name, message.Quote(choice), m.listHeader())
		case field.Required:
			return m, m.Missing(i)
		}
	}
	return m, nil
}

// Missing returns the error for a field that is needed and has no column.
func (m *Mapping) Missing(field int) error {
	name := m.schema.Fields[field].Name
	return fmt.Errorf("there is no %s column among %s; name it with --column %s=HEADER", name, m.listHeader(), name)
}

func (m *Mapping) listHeader() string {
	const most = 30
	var names []string
	for _, name := range m.Header[:min(len(m.Header), most)] {
		names = append(names, message.Quote(name))
	}
	if len(m.Header) > most {
		names = append(names, fmt.Sprintf("and %d more", len(m.Header)-most))
	}
	return "[" + strings.Join(names, ", ") + "]"
}

const (
	maxColumns   = 16384 // as many as a sheet can have
	headerSearch = 50    // how many rows that are not empty may come before the header
)

// vocabulary holds the field that each folded header may mean.
type vocabulary map[string]int

func (s *Schema) vocabulary() vocabulary {
	v := vocabulary{}
	for i, field := range slices.Backward(s.Fields) {
		for _, name := range append([]string{field.Name, s.Columns[field.Name]}, field.Headers...) {
			v[Fold(name)] = i
		}
	}
	delete(v, "")
	return v
}

// likeness says how much a row looks like the header: by the fields that it
// names, then by how many cells it fills. Titles and notes lose on both.
func (v vocabulary) likeness(cells []string) int {
	var named []int
	score := 0
	for _, cell := range cells {
		if cell == "" {
			continue
		}
		score++
		if field, ok := v[Fold(cell)]; ok && !slices.Contains(named, field) {
			named = append(named, field)
		}
	}
	return score + 2*maxColumns*len(named)
}

// wanted returns the fields that are read from the file's own columns.
func (m *Mapping) wanted() []int {
	var fields []int
	for field, column := range m.Columns {
		if column >= 0 && column < m.own {
			fields = append(fields, field)
		}
	}
	return fields
}
