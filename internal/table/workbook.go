package table

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/salesrank/salesrank/internal/message"
)

// workbook is the source, and the cursor of the only block, of an .xlsx file.
// It reads the visible sheet with the likeliest header, and the others that
// have the same one: a table that outgrew a sheet, or one sheet a year.
type workbook struct {
	table  *Table
	file   *excelize.File
	sheets []sheet // left to read
	wanted []int
	taken  bool

	rows *excelize.Rows // of sheets[0]
	line int64          // in that sheet
	text []byte
}

type sheet struct {
	name     string
	header   []string
	line     int64 // of the header
	likeness int
}

func (t *Table) openWorkbook(in *input) (err error) {
	defer catch(&err, "workbook")
	f, size, err := t.seekable(in)
	if err != nil {
		return err
	}
	file, err := loadWorkbook(f, size)
	if err != nil {
		return err
	}
	t.closers = append(t.closers, file.Close)
	if len(file.GetSheetList()) == 0 {
		return errNotWorkbook
	}
	if err := plainFormats(file); err != nil {
		return err
	}
	w := &workbook{table: t, file: file}
	for _, name := range file.GetSheetList() {
		if visible, _ := file.GetSheetVisible(name); !visible {
			continue
		}
		switch s, err := w.findHeader(name); {
		case err != nil:
			return fmt.Errorf("sheet %s: %w", message.Quote(name), err)
		case s.likeness == 0:
		case w.sheets == nil || s.likeness > w.sheets[0].likeness:
			w.sheets = []sheet{s}
		case slices.EqualFunc(s.header, w.sheets[0].header, strings.EqualFold):
			w.sheets = append(w.sheets, s)
		}
	}
	if w.sheets == nil {
		return nil
	}
	err = t.match(w.sheets[0].header)
	t.source, w.wanted = w, t.wanted()
	return err
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general)`)
	paddedFormat   = regexp.MustCompile(`^0[0-]*0$`) // how a sheet keeps the zeros of an id such as 007
)

// plainFormats changes the workbook's number formats, in memory, so that cells
// come out as their values and not as they were shown: dates in one spelling,
// and numbers without rounding, grouping or currency.
func plainFormats(file *excelize.File) error {
	style, err := file.NewStyle(&excelize.Style{CustomNumFmt: new(`yyyy\-mm\-dd\Thh:mm:ss`)})
	if err != nil {
		return err
	}
	codes := map[int]string{}
	for _, format := range file.Styles.NumFmts.NumFmt {
		codes[format.NumFmtID] = format.FormatCode
	}
	styles := file.Styles.CellXfs.Xf
	date := styles[style].NumFmtID
	for i, style := range styles {
		if style.NumFmtID == nil {
			continue
		}
		id := *style.NumFmtID
		code, custom := codes[id]
		// ECMA-376 part 1, 18.8.30, with the East Asian and Thai ids.
		builtinDate := id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 45 && id <= 47 || id >= 50 && id <= 58 || id >= 71 && id <= 81
		if !custom && builtinDate || strings.ContainsAny(formatLiterals.ReplaceAllString(code, ""), "ymdhsYMDHS") {
			styles[i].NumFmtID = date
		} else if !paddedFormat.MatchString(code) {
			styles[i].NumFmtID = new(-1) // no format at all: even General rounds a barcode
		}
	}
	return nil
}

func (w *workbook) findHeader(name string) (sheet, error) {
	best, words := sheet{name: name}, w.table.schema.vocabulary()
	rows, err := w.file.Rows(name)
	if err != nil {
		return best, err
	}
	defer rows.Close()
	for line, seen := int64(1), 0; seen <= headerSearch && rows.Next(); line++ {
		cells, err := sheetRow(rows)
		if err != nil {
			return best, err
		}
		seen += min(len(cells), 1)
		if likeness := words.likeness(cells); likeness > best.likeness {
			best = sheet{name, cells, line, likeness}
		}
	}
	return best, rows.Error()
}

// dayZero starts a time of day that has no date, in each of Excel's calendars.
var dayZero = regexp.MustCompile(`^(1899-12-3[01]|1900-01-00|1904-01-01)T`)

func sheetRow(rows *excelize.Rows) ([]string, error) {
	cells, err := rows.Columns()
	if len(cells) > maxColumns {
		return nil, errManyCells
	}
	for i, cell := range cells {
		if cell = strings.TrimSpace(cell); len(cell) == len("1899-12-30T15:04:05") {
			cell = cell[len(dayZero.FindString(cell)):]
		}
		cells[i] = cell
	}
	return cells[:filled(cells)], err
}

func (w *workbook) cut() (cursor, int64, error) {
	if w.taken {
		return nil, 0, io.EOF
	}
	w.taken = true
	return w, w.table.File.Size, nil
}

func (w *workbook) next(row *Row) (err error) {
	defer catch(&err, "workbook")
	for len(w.sheets) > 0 {
		s := w.sheets[0]
		if w.rows == nil {
			if w.rows, err = w.file.Rows(s.name); err != nil {
				return err
			}
		}
		if !w.rows.Next() {
			if err := w.rows.Error(); err != nil {
				return err
			}
			w.release()
			if w.sheets = w.sheets[1:]; len(w.sheets) > 0 {
				row.sheet, row.sheetStart, w.line = w.sheets[0].name, row.sheetStart+w.line, 0
			}
			continue
		}
		w.line++
		cells, err := sheetRow(w.rows)
		if err != nil {
			return err
		}
		if w.line > s.line && len(cells) > 0 && !slices.Equal(cells, s.header) {
			w.fill(row, cells)
			return nil
		}
	}
	return io.EOF
}

func (w *workbook) fill(row *Row, cells []string) {
	row.Line, w.text = row.sheetStart+w.line, w.text[:0]
	for _, field := range w.wanted {
		start := len(w.text)
		if column := w.table.Columns[field]; column < len(cells) {
			w.text = append(w.text, cells[column]...)
		}
		row.Cells[field] = w.text[start:]
	}
}

func (w *workbook) release() {
	if w.rows != nil {
		_ = w.rows.Close()
		w.rows = nil
	}
}
