package orders

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/salesrank/salesrank/internal/table"
)

// A surveyed file is what a look at one of the run's tables showed.
type surveyed struct {
	header []string
	orders table.Sample // the order ids, if it is a table of lines
}

// Survey names the whole input, which is looked at only when one table cannot say
// how it is to be read. A pipe is left out unless it has been through table.Spool.
func (r *Reader) Survey(files []table.File) {
	for _, file := range files {
		if file.Size > 0 {
			r.order.files, r.unsurveyed = append(r.order.files, file), append(r.unsurveyed, file)
		}
	}
}

func (r *Reader) survey() []surveyed {
	schema := *r.schema
	schema.Refine = func(m *table.Mapping) error {
		s := surveyed{header: m.Header}
		if m.Has(fieldProduct) && m.Has(fieldOrder) && !m.Has(fieldTime) && !m.Has(fieldDate) {
			s.orders = m.Sample(m.Columns[fieldOrder])
		}
		r.surveyed = append(r.surveyed, s)
		return io.EOF // the header is all that is wanted
	}
	for _, file := range r.unsurveyed {
		_, _ = table.Open(file, &schema)
	}
	r.unsurveyed = nil
	return r.surveyed
}

// flagged is the key in Layouts of the headers that flags have named and tables have had.
const flagged = "flags"

// anyHas reports whether any table, of this run or an earlier one, has a flag's header.
func (r *Reader) anyHas(header string) bool {
	_, had := r.Layouts[flagged][table.Fold(header)]
	return had || slices.ContainsFunc(r.survey(), func(s surveyed) bool { return oneOf(header, s.header...) })
}

// remember keeps a table's choices, so that the next one with its header is read alike.
func (r *Reader) remember(m *table.Mapping) {
	keep := func(key, name, value string) {
		if r.Layouts[key] == nil {
			r.Layouts[key] = make(map[string]string)
		}
		r.Layouts[key][name] = value
	}
	for field, header := range m.Plan.(*layout).choices {
		keep(signature(m), field, header)
	}
	headers := slices.Concat(slices.Collect(maps.Values(r.options.Columns))...)
	for _, w := range r.options.Where {
		headers = append(headers, w.Header)
	}
	for _, header := range headers {
		if m.Find(header) >= 0 {
			keep(flagged, table.Fold(header), "")
		}
	}
}

// CheckWhole refuses an input that has only half of each order. A ledger does not
// ask, since the other half may come in a later run.
func (r *Reader) CheckWhole() error {
	switch {
	case r.lacksProduct != nil && !r.hasProducts:
		return r.lacksProduct
	case r.lacksTime != nil && r.lacksProduct == nil:
		return r.lacksTime
	}
	return nil
}

// noteSort records which halves of an order a table has.
func (r *Reader) noteSort(t *table.Table, l *layout) {
	switch {
	case l.headers:
		r.lacksProduct = fmt.Errorf("%s: %w, or add %s", t.File.Name(), t.Missing(fieldProduct), cmp.Or(l.lines, "a table of these orders' lines"))
	case l.timeless:
		r.lacksTime = fmt.Errorf("%s: %w, or add a table of these lines' orders", t.File.Name(), t.Missing(fieldTime))
		fallthrough
	default:
		r.hasProducts = true
	}
}
