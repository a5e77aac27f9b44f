package export

import (
	"context"
	"io"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/salesrank/salesrank/client"
)

// WriteWorkbook writes the lists as one sheet of an .xlsx file. Ids and names are
// cells of text, which a spreadsheet neither converts nor runs.
func WriteWorkbook(ctx context.Context, w io.Writer, s *client.Snapshot, o Options) error {
	o.Spreadsheet = true // for its limit on rows
	lists, err := o.choose(s)
	if err != nil {
		return err
	}
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := newSheet(book, o.columns())
	if err != nil {
		return err
	}
	for _, l := range lists {
		size := min(l.rows, chunkRows)
		for first := 0; first < l.rows; first += size {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			page, err := l.page(s, first, size)
			if err != nil {
				return err
			}
			if err := sheet.addPage(page); err != nil {
				return err
			}
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}

type sheet struct {
	*excelize.StreamWriter
	textStyle int // keeps a cell text when someone edits it
	columns   int
	rows      int
}

// newSheet starts the book's sheet with a header that stays in view.
func newSheet(book *excelize.File, header []string) (*sheet, error) {
	const name, textFormat = "Ranks", 49
	if err := book.SetSheetName(book.GetSheetName(0), name); err != nil {
		return nil, err
	}
	style, err := book.NewStyle(&excelize.Style{NumFmt: textFormat})
	if err != nil {
		return nil, err
	}
	stream, err := book.NewStreamWriter(name)
	if err != nil {
		return nil, err
	}
	if err := stream.SetColWidth(1, len(header), 20); err != nil {
		return nil, err
	}
	if err := stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return nil, err
	}
	s := &sheet{StreamWriter: stream, textStyle: style, columns: len(header)}
	cells := make([]any, len(header))
	for i, name := range header {
		cells[i] = name
	}
	return s, s.add(cells)
}

func (s *sheet) addPage(page client.Page) error {
	for _, row := range page.Rows {
		cells := []any{
			s.text(page.Category), row.Rank, s.text(row.Product),
			cellIf(row.HasScore, row.Score), cellIf(row.HasUnits, row.Units), cellIf(row.Previous > 0, row.Previous),
			s.text(page.Name), s.text(row.Title),
		}
		if err := s.add(cells[:s.columns]); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheet) add(cells []any) error {
	s.rows++
	return s.SetRow("A"+strconv.Itoa(s.rows), cells)
}

func (s *sheet) text(text string) any {
	return cellIf(text != "", excelize.Cell{StyleID: s.textStyle, Value: text})
}

func cellIf(present bool, value any) any {
	if !present {
		return nil
	}
	return value
}
