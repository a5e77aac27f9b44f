package orders

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/salesrank/salesrank/builder/internal/dates"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/rankfile"
)

// A cleaner turns the rows of one table into Rows.
type cleaner struct {
	reader *Reader
	table  *table.Table
	tally

	shopify    bool
	guestNames bool // the buyer column may say "guest" or 0 for nobody in particular
	topic      bool // there is no file behind the table
	parser     dates.Parser
	states     stateColumn
	groups     groups
	path       []byte
	row        Row
}

func (r *Reader) newCleaner(t *table.Table) *cleaner {
	c := &cleaner{
		reader:     r,
		table:      t,
		shopify:    isShopify(&t.Mapping),
		guestNames: table.Fold(t.Column(fieldBuyer)) != "buyer",
		parser:     dates.Parser{Zone: r.options.Zone, Order: r.DateOrder()},
		row:        Row{File: t.File.Name()},
	}
	c.states = stateColumn{
		kinds:      r.states,
		maybePlace: r.options.Columns["state"] == "" && table.Fold(t.Column(fieldState)) == "state" && besideAddress(&t.Mapping),
	}
	c.groups = groups{anywhere: c.shopify, firsts: map[string]*orderFields{}}
	return c
}

func (c *cleaner) readAll(ctx context.Context, yield func(*Row) error) error {
	defer c.reader.account(&c.tally)
	for {
		if c.rows%(1<<14) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		row, err := c.table.Next()
		if err == io.EOF { //nolint:errorlint // never wrapped, and this runs for each row
			break
		}
		if c.rows++; err != nil {
			err = c.reader.skip(err)
		} else if row = c.groups.complete(row); row != nil {
			err = c.clean(ctx, row, yield)
		}
		if err != nil {
			return err
		}
	}
	if err := c.groups.lookBack(c.table.File, c.reader.schema); err != nil {
		return err
	}
	for _, row := range c.groups.waiting {
		if err := c.clean(ctx, c.groups.completeLate(row), yield); err != nil {
			return err
		}
	}
	c.reader.describe(c)
	return nil
}

// clean yields a row, skips it as bad, or drops it as excluded.
func (c *cleaner) clean(ctx context.Context, in *table.Row, yield func(*Row) error) error {
	product := in.Cells[fieldProduct]
	if len(product) == 0 && c.shopify {
		product = in.Cells[fieldTitle]
		c.named++
	}
	if len(c.reader.excluded) > 0 && len(product) > 0 && c.reader.excluded[string(product)] {
		c.excluded++
		return nil
	}
	cancelledAt, err := c.fill(in, product)
	if errors.Is(err, dates.ErrNeedsOrder) {
		if err := c.decideDateOrder(ctx, in); err != nil {
			return err
		}
		cancelledAt, err = c.fill(in, product)
	}
	if err != nil {
		return c.reader.skip(err)
	}
	if looksRounded(product) {
		c.reader.note("product ids such as 4.00638E+12 are what a spreadsheet makes of barcodes, and different products then share one; export the file again")
	}
	row := &c.row
	if cancelledAt < 0 || row.Kind != Sale || row.Quantity <= 0 {
		return yield(row)
	}
	// A later retraction finds its purchase by the order. Without one, the row
	// itself has to say that the sale did not stand.
	if len(row.Order) > 0 {
		sale := *row
		if err := yield(row); err != nil {
			return err
		}
		*row = sale
		row.Time = max(row.Time, cancelledAt)
		row.Hour, row.Quantity, row.All, row.Implied = row.Time/3600, 0, true, true
	}
	row.State, row.Kind = stateCancelled, Retraction
	return yield(row)
}

// fill sets c.row. It returns when the order was cancelled, or -1.
func (c *cleaner) fill(in *table.Row, product []byte) (cancelledAt int64, err error) {
	cells, row := in.Cells, &c.row
	*row = Row{
		Product:  product,
		Order:    cells[fieldOrder],
		Line:     cells[fieldLine],
		Buyer:    c.buyer(cells),
		Title:    table.CleanTitle(cells[fieldTitle]),
		Category: table.JoinLevels(cells[fieldCategory:], &c.path),
		File:     row.File,
		FileLine: in.Line,
	}
	if row.State, row.Kind, err = c.states.read(in); err != nil {
		return 0, err
	}
	if err := c.readQuantity(in); err != nil {
		return 0, err
	}
	switch {
	case len(product) == 0 && (!row.All || len(row.Order) == 0):
		if !in.Table.Has(fieldProduct) {
			return 0, in.Errorf(-1, "%v", in.Table.Missing(fieldProduct))
		}
		return 0, in.Errorf(fieldProduct, "the row has no product")
	case !utf8.Valid(product):
		return 0, in.Errorf(fieldProduct, "the id is not UTF-8 text")
	}
	for _, field := range [...]int{fieldProduct, fieldOrder, fieldLine, fieldBuyer} {
		if len(cells[field]) > rankfile.MaxTextBytes || len(product) > rankfile.MaxTextBytes {
			return 0, in.Errorf(field, "the id is longer than the limit of %d bytes", rankfile.MaxTextBytes)
		}
	}
	if row.Time, err = c.readTime(in); err != nil {
		return 0, err
	}
	original, err := c.readOptionalTime(in, fieldOriginalHour)
	if row.Hour = row.Time / 3600; err != nil {
		return 0, err
	} else if original >= 0 {
		row.Hour = original / 3600
	}
	return c.readOptionalTime(in, fieldCancelled)
}

func (c *cleaner) readQuantity(in *table.Row) (err error) {
	switch row := &c.row; {
	case len(in.Cells[fieldQuantity]) > 0:
		if row.Quantity, err = in.Int(fieldQuantity); err == nil && (row.Quantity > MaxQuantity || row.Quantity < -MaxQuantity) {
			return in.Errorf(fieldQuantity, "more than the limit of 2^32 units")
		}
	case row.Kind == Retraction:
		row.All = true
	default:
		row.Quantity = 1
	}
	return err
}

// buyer undoes what exports do to a buyer's id: 16446.0 where a column of
// numbers has gaps, and one name for all guests, who must not share a cap.
func (c *cleaner) buyer(cells [][]byte) []byte {
	buyer := cells[fieldBuyer]
	if whole, ok := bytes.CutSuffix(buyer, []byte(".0")); ok && len(whole) > 0 && len(bytes.Trim(whole, "0123456789")) == 0 {
		buyer = whole
	}
	if c.guestNames && len(buyer) <= len("guest") && len(cells[fieldOrder]) > 0 &&
		(isNull(buyer) || string(buyer) == "0" || bytes.EqualFold(buyer, []byte("guest"))) {
		return nil
	}
	return buyer
}

var roundedNumber = regexp.MustCompile(`^[1-9][.,]\d+E\+\d\d$`)

func looksRounded(id []byte) bool {
	return len(id) > 3 && id[len(id)-3] == '+' && roundedNumber.Match(id)
}

// isNull knows how databases and data frames write that a cell is empty.
func isNull(cell []byte) bool {
	return len(cell) == 0 || len(cell) <= 4 && slices.ContainsFunc([]string{"null", `\N`, "nan", "nat", "none", "na", "n/a", "-"},
		func(null string) bool { return len(null) == len(cell) && bytes.EqualFold(cell, []byte(null)) })
}

// copyRow returns a row that outlasts the table's next.
func copyRow(row *table.Row) *table.Row {
	kept := new(*row)
	kept.Cells = make([][]byte, len(row.Cells))
	text := slices.Concat(row.Cells...)
	for i, cell := range row.Cells {
		kept.Cells[i], text = text[:len(cell):len(cell)], text[len(cell):]
	}
	return kept
}
