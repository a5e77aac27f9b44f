package table

import (
	"cmp"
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
// have much the same one: a table that outgrew a sheet, or one sheet a month.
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
	columns  []int // for each of the table's columns, its place in header or -1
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
		case s.likeness > 0:
			w.sheets = append(w.sheets, s)
		}
	}
	if w.sheets == nil {
		return nil
	}
	header, err := w.joinSheets()
	if err != nil {
		return err
	}
	err = t.match(header)
	t.source, w.wanted = w, t.wanted()
	return err
}

// joinSheets keeps the sheets that hold the table, and returns the table's header. A
// sheet holds it if it has more than half of the likeliest one's columns. It
// may lack some or add some, but not both.
func (w *workbook) joinSheets() (header []string, err error) {
	main := slices.MaxFunc(w.sheets, func(a, b sheet) int { return cmp.Compare(a.likeness, b.likeness) })
	find := func(names []string, name string) int {
		return slices.IndexFunc(names, func(other string) bool { return name != "" && strings.EqualFold(name, other) })
	}
	missing := func(names, from []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" || find(from, name) >= 0 })
	}
	header, width := slices.Clone(main.header), len(missing(main.header, nil))
	w.sheets = slices.DeleteFunc(w.sheets, func(s sheet) bool { return 2*len(missing(main.header, s.header)) >= width })
	for _, s := range w.sheets {
		if lacks, adds := missing(main.header, s.header), missing(s.header, main.header); len(lacks) > 0 && len(adds) > 0 {
			return nil, fmt.Errorf("sheet %s has %s where sheet %s has %s; give the columns one name, or hide a sheet that is another table",
				message.Quote(s.name), message.Quote(adds[0]), message.Quote(main.name), message.Quote(lacks[0]))
		}
		header = append(header, missing(s.header, header)...)
	}
	for i := range w.sheets {
		s := &w.sheets[i]
		for column, name := range header {
			if column >= len(s.header) || !strings.EqualFold(s.header[column], name) {
				column = find(s.header, name)
			}
			s.columns = append(s.columns, column)
		}
	}
	return header, nil
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general)`)
	paddedFormat   = regexp.MustCompile(`^0[0-]*0$`) // how a sheet keeps the zeros of an id such as 007
)

// plainFormats changes the workbook's number formats, in memory, so that cells
// come out as their values and not as they were shown: dates in one spelling,
// and numbers without rounding, grouping or currency.
func plainFormats(file *excelize.File) error {
	if file.Styles == nil || file.Styles.CellXfs == nil || len(file.Styles.CellXfs.Xf) == 0 {
		return nil
	}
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
			best = sheet{name: name, header: cells, line: line, likeness: likeness}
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
			return w.fill(row, cells)
		}
	}
	return io.EOF
}

func (w *workbook) fill(row *Row, cells []string) (err error) {
	row.Line, w.text = row.sheetStart+w.line, w.text[:0]
	for _, field := range w.wanted {
		start := len(w.text)
		if column := w.sheets[0].columns[w.table.Columns[field]]; column >= 0 && column < len(cells) {
			w.text = append(w.text, cells[column]...)
		}
		row.Cells[field] = w.text[start:]
		if string(row.Cells[field]) == uncalculated && !w.table.schema.peeking {
			err = row.Errorf(field, "it is a formula with no stored value; open the workbook in a spreadsheet and save it again")
		}
	}
	return err
}

func (w *workbook) release() {
	if w.rows != nil {
		_ = w.rows.Close()
		w.rows = nil
	}
}
