package orders

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/salesrank/salesrank/builder/internal/dates"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
)

// A layout says how the rows of one table are read. Its ints index a row's cells.
type layout struct {
	*platform
	headers  bool // the rows are order headers
	timeless bool // they have no time
	nested   bool // they are the lines in JSON orders

	states   []stateColumn // beside fieldState
	where    []condition
	numbered []map[int]int // for each line side by side, its fields' cells
	packed   []int
	former   [3]int // the order, product and buyer of Row.Former; -1 for none

	// choices holds the headers that were chosen by their contents, by field.
	choices map[string]string
	notes   []string
}

// A chooser works out a table's layout from its header and its first rows.
type chooser struct {
	*table.Mapping
	*layout
	reader *Reader
	known  map[string]string // the choices that were made for this header before
}

// signature names a header, for remembering the choices that were made for it.
func signature(m *table.Mapping) string {
	return strconv.FormatUint(xxhash.Sum64String(strings.ToLower(strings.Join(m.Header, "\x00"))), 36)
}

// refine chooses the columns, and leaves the layout in m.Plan.
func (r *Reader) refine(m *table.Mapping) error {
	c := &chooser{Mapping: m, layout: &layout{platform: platformOf(m), choices: map[string]string{}}, reader: r, known: r.Layouts[signature(m)]}
	m.Plan, m.Footer = c.layout, c.footer
	c.nested = slices.ContainsFunc(m.Header, func(h string) bool { return strings.HasPrefix(h, table.LinePrefix) })
	former := c.formerColumns()

	var taken []int
	for field := range fields {
		if m.Chosen(field) {
			taken = append(taken, m.Columns[field])
		}
	}
	for field := range fields {
		if !m.Chosen(field) {
			m.Set(field, c.choose(field, slices.DeleteFunc(c.candidates(field), func(column int) bool { return slices.Contains(taken, column) })))
			taken = append(taken, m.Columns[field])
		}
	}
	if m.Chosen(fieldBuyer) {
		m.Set(fieldEmail, -1)
	}
	if !m.Has(fieldQuantity) && m.Has(fieldRemaining) {
		m.Set(fieldQuantity, m.Columns[fieldRemaining])
		m.Set(fieldRemaining, -1)
	}
	c.chooseTime()
	c.chooseStates()
	c.findWideLines()
	if err := cmp.Or(c.chooseSort(), c.checkFlags()); err != nil {
		return err
	}
	c.addConditions()
	c.noteDoubts()
	for i, column := range former {
		if c.former[i] = slices.Index(m.Columns, column); column < 0 {
			c.former[i] = -1
		} else if c.former[i] < 0 {
			c.former[i] = m.Add(column)
		}
	}
	return nil
}

// formerColumns returns the order, product and buyer that the names alone give.
func (c *chooser) formerColumns() [3]int {
	former := [3]int{c.Columns[fieldOrder], c.Columns[fieldProduct], c.Columns[fieldBuyer]}
	if former[0] < 0 && c.firstRows && !c.Chosen(fieldOrder) {
		former[0] = c.Find("Name")
	}
	if former[1] < 0 {
		former[1] = c.Columns[fieldTitle]
	}
	return former
}

// candidates returns the columns that could be a field, best first.
func (c *chooser) candidates(field int) []int {
	headers, fixed := c.columns[field]
	if !fixed {
		headers = slices.Concat(fields[field].Names(), moreHeaders[field])
	}
	if c.nested && slices.Contains(lineFields, field) {
		if !fixed {
			headers = append(headers, map[int][]string{fieldLine: {"id", "uid"}, fieldTitle: {"name"}}[field]...)
		}
		var own []string
		for _, header := range headers {
			own = append(own, table.LinePrefix+header)
		}
		return c.FindAll(own...)
	}
	if field == fieldOrder && c.nested && !fixed {
		headers = append(headers, "id", "number")
	}
	columns := c.FindAll(headers...)
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(c.folderRank(a), c.folderRank(b)) })
	return columns
}

// folderRank puts a row's own columns before those that its folders give.
func (c *chooser) folderRank(column int) int {
	if c.IsFolder(column) {
		return 1
	}
	return 0
}

// choose returns the best of a field's candidates that is not mostly empty beside
// the others, or -1.
func (c *chooser) choose(field int, candidates []int) int {
	candidates = slices.DeleteFunc(candidates, func(column int) bool { return !c.suits(field, column) })
	name := fields[field].Name
	switch known := c.Find(c.known[name]); {
	case len(candidates) == 0:
		return -1
	case slices.Contains(candidates, known):
		return known
	case len(candidates) == 1, field == fieldBuyer && oneOf(c.Header[candidates[1]], fields[fieldEmail].Headers...): // which stands in, row by row
		return candidates[0]
	}
	most := 0
	for _, column := range candidates {
		if !c.IsFolder(column) {
			most = max(most, c.Sample(column).Filled)
		}
	}
	for _, column := range candidates {
		if 2*c.Sample(column).Filled > most {
			c.choices[name] = c.Header[column]
			return column
		}
	}
	return candidates[0]
}

var (
	wholeUnits = regexp.MustCompile(`^-?\d*([.,](\d|\d{3,}))?$`) // two decimals are money
	yesOrNo    = regexp.MustCompile(`^(?i:true|false|t|f|yes|no|y|n|0|1)$`)
)

// suits reports whether a column holds what a field needs, for the fields whose
// names are also used for other things.
func (c *chooser) suits(field, column int) bool {
	var fits func(value string) bool
	switch field {
	case fieldUpdated:
		fits = isTime
	case fieldRefunded:
		if fits = wholeUnits.MatchString; !oneOf(c.Header[column], "refunded") {
			return true
		}
	case fieldTest:
		fits = yesOrNo.MatchString
	case fieldDeleted:
		fits = func(value string) bool { return yesOrNo.MatchString(value) || isTime(value) }
	default:
		return true
	}
	values := c.Sample(column).Values
	misfits := len(slices.DeleteFunc(slices.Clone(values), fits))
	return misfits == 0 || field != fieldRefunded && 2*misfits < len(values) // a few are bad rows
}

func isTime(text string) bool {
	_, err := dates.Parser{}.Parse([]byte(text))
	return err == nil || errors.Is(err, dates.ErrNeedsOrder) || isZeroTime([]byte(text))
}

// chooseTime leaves one whole time, or a date and its time of day.
func (c *chooser) chooseTime() {
	if !c.Has(fieldDate) || !c.Has(fieldTime) {
		return
	}
	date, clock := c.Columns[fieldDate], c.Columns[fieldTime]
	switch hasClock := func(value string) bool { return strings.Contains(value, ":") }; {
	case c.IsFolder(clock) && !c.IsFolder(date) && slices.ContainsFunc(c.Sample(date).Values, hasClock):
		c.Set(fieldTime, -1)
	case oneOf(c.Header[clock], clockHeaders...):
	case c.Chosen(fieldDate), !c.IsFolder(date) && c.Sample(date).Filled > 2*c.Sample(clock).Filled:
		c.Set(fieldTime, -1)
	default:
		c.Set(fieldDate, -1)
	}
}

// findWideLines finds the lines that an export has side by side in one row.
func (c *chooser) findWideLines() {
	if c.Has(fieldProduct) {
		return
	}
	if column := c.Find(c.platform.packed); column >= 0 {
		c.packed = append(c.packed, c.Add(column))
	}
	for n := 1; ; n++ {
		find := func(header string) int { return c.Find(strings.ReplaceAll(header, "%d", strconv.Itoa(n))) }
		line := make(map[int]int)
		for _, field := range slices.Sorted(maps.Keys(c.platform.numbered)) {
			headers := c.platform.numbered[field]
			if i := slices.IndexFunc(headers, func(h string) bool { return find(h) >= 0 }); i >= 0 {
				line[field] = c.Add(find(headers[i]))
			}
		}
		if len(line) > 0 {
			c.numbered = append(c.numbered, line)
		} else if column := find(c.platform.packed); column >= 0 && strings.Contains(c.platform.packed, "%d") {
			c.packed = append(c.packed, c.Add(column))
		} else {
			return
		}
	}
}

func (l *layout) isWide() bool { return len(l.numbered) > 0 || len(l.packed) > 0 }

// chooseSort decides whether the table holds whole rows, order headers, or lines
// that need headers.
func (c *chooser) chooseSort() error {
	if !c.Has(fieldProduct) && c.lines == "" && !c.isWide() && (c.Has(fieldQuantity) || c.Find(idHeaders...) < 0 || !oneOf(c.Column(fieldTitle), "title", "description")) {
		c.Set(fieldProduct, c.Columns[fieldTitle])
	}
	c.headers, c.timeless = !c.Has(fieldProduct) && !c.isWide(), !c.Has(fieldTime) && !c.Has(fieldDate)
	if c.headers {
		c.Set(fieldOrder, c.chooseHeaderID())
	}
	switch {
	case c.headers && (c.Has(fieldQuantity) || !c.Has(fieldOrder) || c.timeless && !c.Has(fieldState)):
		return c.Missing(fieldProduct)
	case c.timeless && !c.Has(fieldOrder):
		return c.Missing(fieldTime)
	case c.timeless && !c.headers && !c.Has(fieldLine):
		c.Set(fieldLine, c.Find("id"))
	}
	return nil
}

// idHeaders are what a table of orders calls its own key.
var idHeaders = []string{"id", "entity id"}

// chooseHeaderID returns the column of a table of headers that its lines refer to.
func (c *chooser) chooseHeaderID() int {
	candidates := c.FindAll(slices.Concat([]string{"order", "order id", "id order"}, idHeaders, fields[fieldOrder].Headers, moreHeaders[fieldOrder], []string{"number"})...)
	if known := c.Find(c.known["order"]); slices.Contains(candidates, known) {
		return known
	} else if len(candidates) == 0 {
		return -1
	}
	best, most := candidates[0], 0
	if len(candidates) > 1 {
		for _, other := range c.reader.survey() {
			for _, column := range candidates {
				if shared := c.Sample(column).Shared(other.orders); shared > most {
					best, most = column, shared
				}
			}
		}
	}
	if most > 0 {
		c.choices["order"] = c.Header[best]
	}
	return best
}

// checkFlags refuses a flag whose header is in no table, which is likely a typing
// mistake. A table of headers or of lines may lack one that its other half has.
func (c *chooser) checkFlags() error {
	if c.headers || c.timeless {
		return nil
	}
	options := &c.reader.options
	for _, field := range slices.Sorted(maps.Keys(options.Columns)) {
		for _, header := range options.Columns[field] {
			if header != "" && c.Find(header) < 0 && !c.reader.anyHas(header) {
				return c.Lacks("--column "+field, header)
			}
		}
	}
	for _, w := range options.Where {
		if c.Find(w.Header) < 0 && !c.reader.anyHas(w.Header) {
			return c.Lacks("--where", w.Header)
		}
	}
	return nil
}

// describe says which column is read as what.
func (l *layout) describe(m *table.Mapping) string {
	text := m.String()
	for _, s := range l.states {
		text += " state=" + message.QuoteIfOdd(m.Column(s.cell))
	}
	if l.isWide() {
		text += ", with each order's lines in its row"
	}
	if l.headers {
		text += " (order headers)"
	}
	if l.name != "" {
		text += " (" + l.name + ")"
	}
	return text
}
