package count

import (
	"maps"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/records"
	"github.com/salesrank/salesrank/internal/score"
)

const pageBytes = 1 << 20

// Days holds encoded records by day, in pages of about a megabyte, which a
// ledger stores as they are.
type Days struct {
	days  map[int64]*dayPages
	bytes int
}

type dayPages struct {
	full [][]byte
	open []byte
}

// room returns a day's pages, of which the open one is not full.
func (d *Days) room(day int64) *dayPages {
	pages := d.days[day]
	if pages == nil {
		if d.days == nil {
			d.days = make(map[int64]*dayPages)
		}
		pages = new(dayPages)
		d.days[day] = pages
	}
	if len(pages.open) >= pageBytes {
		pages.full, pages.open = append(pages.full, pages.open), make([]byte, 0, pageBytes+1024)
	}
	return pages
}

// All returns the days that have records, in order.
func (d *Days) All() []int64 { return slices.Sorted(maps.Keys(d.days)) }

// Pages returns a day's records.
func (d *Days) Pages(day int64) [][]byte {
	if pages := d.days[day]; pages != nil {
		return append(slices.Clip(pages.full), pages.open)
	}
	return nil
}

// A Title is what a sale's row calls its product.
type Title struct {
	Product, Text []byte
	Hour          int64
}

// Titles holds titles, each encoded like a tally of no units. The zero value is empty.
type Titles struct{ Days }

// Add copies a title.
func (t *Titles) Add(title Title) {
	day := score.Day(title.Hour)
	pages := t.room(day)
	page := records.AppendText(append(pages.open, byte(title.Hour-day*24)|categoryFlag), title.Product)
	pages.open = records.AppendText(append(page, 0), title.Text)
}

// ReadTitles calls use with each title in one of a day's pages.
func ReadTitles(day int64, page []byte, use func(Title)) error {
	c := records.Cursor[[]byte]{Rest: page}
	for c.More() {
		title := Title{Hour: day*24 + int64(c.Uint()&hourMask), Product: c.Text()}
		c.Take(1)
		if title.Text = c.Text(); c.Err == nil {
			use(title)
		}
	}
	return c.Err
}
