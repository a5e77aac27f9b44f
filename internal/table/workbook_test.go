package table

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func addSheet(t *testing.T, book *excelize.File, name string, rows ...[]any) {
	_, err := book.NewSheet(name)
	must(t, err)
	for i, row := range rows {
		must(t, book.SetSheetRow(name, fmt.Sprint("B", i+1), &row))
	}
}

func saveBook(t *testing.T, book *excelize.File) File {
	content, err := book.WriteToBuffer()
	must(t, err)
	return save(t, content.String())
}

func TestWorkbookCellsAreValuesNotDisplays(t *testing.T) {
	moment := time.Date(2024, 2, 1, 13, 59, 59, 0, time.UTC)
	for _, date1904 := range []bool{false, true} {
		book := excelize.NewFile()
		must(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}))
		addSheet(t, book, "Sheet1", []any{"product"})
		var want []string
		for i, test := range []struct {
			value any
			style excelize.Style
			want  string
		}{
			{moment, excelize.Style{NumFmt: 14}, "2024-02-01T13:59:59"},
			{moment.Add(time.Second), excelize.Style{CustomNumFmt: new(`[$-407]dd/mm/yy`)}, "2024-02-01T14:00:00"},
			{0.75, excelize.Style{NumFmt: 18}, "18:00:00"},
			{1234.5678, excelize.Style{CustomNumFmt: new(`#,##0 "days";[Red]-0`)}, "1234.5678"},
			{0.125, excelize.Style{NumFmt: 9}, "0.125"},
			{4006381333931, excelize.Style{NumFmt: 11}, "4006381333931"},
			{7, excelize.Style{CustomNumFmt: new("000")}, "007"},
			{" 01/02/2024 ", excelize.Style{NumFmt: 14}, "01/02/2024"},
			{"0012", excelize.Style{NumFmt: 49}, "0012"},
		} {
			cell := fmt.Sprint("B", i+2)
			style, err := book.NewStyle(&test.style)
			must(t, err)
			must(t, book.SetCellValue("Sheet1", cell, test.value))
			must(t, book.SetCellStyle("Sheet1", cell, cell, style))
			want = append(want, test.want)
		}
		wantRows(t, saveBook(t, book), schemaOf("product"), want...)
	}
}

func TestWorkbookSheets(t *testing.T) {
	book := excelize.NewFile()
	header := []any{"SKU", "Units"}
	addSheet(t, book, "Sheet1", []any{"Notes"}, []any{"product"})
	addSheet(t, book, "2023", []any{"Sales"}, nil, header, []any{"a", 1}, nil, []any{"b"})
	addSheet(t, book, "Old copy", header, []any{"a", 1})
	addSheet(t, book, "2024", header, []any{"c", "many"})
	must(t, book.SetSheetVisible("Old copy", false))
	file := saveBook(t, book)
	wantRows(t, file, testSchema, "a~1", "b~", "c~many")

	table, err := Open(file, testSchema)
	must(t, err)
	defer table.Close()
	for _, want := range []string{"table:4: x", "table:6: x", "table[2024]:2: x"} {
		row, err := table.Next()
		must(t, err)
		wantError(t, row.Errorf(-1, "x"), want)
	}
}

// repacked returns a workbook of the products a, b and c, with one part edited or added.
func repacked(t *testing.T, name string, edit func(string) string) string {
	book := excelize.NewFile()
	addSheet(t, book, "Sheet1", []any{"product"}, []any{"a"}, []any{"b"}, []any{"c"})
	content, err := book.WriteToBuffer()
	must(t, err)
	archive, err := zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
	must(t, err)
	var out, old bytes.Buffer
	w := zip.NewWriter(&out)
	for _, part := range archive.File {
		if part.Name != name {
			must(t, w.Copy(part))
			continue
		}
		r, err := part.Open()
		must(t, err)
		_, err = old.ReadFrom(r)
		must(t, err)
	}
	part, err := w.CreateHeader(&zip.FileHeader{Name: name}) // not compressed
	must(t, err)
	_, err = io.WriteString(part, edit(old.String()))
	must(t, err)
	must(t, w.Close())
	return out.String()
}

func TestADamagedWorkbookIsNotAShorterOne(t *testing.T) {
	const sheet = "xl/worksheets/sheet1.xml"
	replacing := func(old, text string) func(string) string {
		return func(part string) string { return strings.Replace(part, old, text, 1) }
	}
	whole := repacked(t, sheet, strings.Clone)
	wantRows(t, save(t, whole), schemaOf("product"), "a", "b", "c")
	for want, content := range map[string]string{
		"checksum error":         strings.Replace(whole, "<v>3</v>", "<v>2</v>", 1),
		"unexpected EOF":         repacked(t, sheet, func(part string) string { return part[:strings.Index(part, `<row r="4"`)] }),
		"illegal character":      repacked(t, sheet, replacing(`<row r="3"`, "\v<row r=\"3\"")),
		"the limit of 16 MiB":    repacked(t, sheet, replacing("<v>3", "<v>3"+strings.Repeat(" ", maxRecordSize+8192))),
		"the limit of 32 MiB":    repacked(t, "xl/styles.xml", replacing("<fonts", strings.Repeat(" ", maxFrameSize)+"<fonts")),
		"xl/sharedStrings.xml: ": repacked(t, "xl/sharedStrings.xml", replacing("</sst>", "")),
	} {
		_, err := readAll(save(t, content), schemaOf("product"))
		wantError(t, err, want)
	}
	pivot := repacked(t, "xl/pivotCache/pivotCacheRecords1.xml", replacing("", strings.Repeat(" ", maxFrameSize+1)))
	wantRows(t, save(t, pivot), schemaOf("product"), "a", "b", "c")
}

func TestSheetsMayDifferByAColumn(t *testing.T) {
	book := excelize.NewFile()
	addSheet(t, book, "Nov", []any{"SKU", "Units"}, []any{"a", 1})
	addSheet(t, book, "Dec", []any{"Note", "SKU", "Units"}, []any{"gift", "b", 2})
	wantRows(t, saveBook(t, book), testSchema, "a~1", "b~2")
	addSheet(t, book, "Jan", []any{"Note", "SKU", "Sold"}, []any{"", "c", 3})
	_, err := Open(saveBook(t, book), testSchema)
	wantError(t, err, `sheet "Jan" has "Sold" where sheet "Dec" has "Units"`)
}

func TestLongIdsAreExactAndAFormulaNeedsItsValue(t *testing.T) {
	book := excelize.NewFile()
	addSheet(t, book, "Sheet1", []any{"SKU", "Units", "Total"}, []any{int64(1234567890123456), 1}, []any{int64(1234567890123457), 2})
	must(t, book.SetCellFormula("Sheet1", "D2", "C2*2")) // in a column that is not read
	wantRows(t, saveBook(t, book), testSchema, "1234567890123456~1", "1234567890123457~2")

	must(t, errors.Join(book.SetCellStr("Sheet1", "B4", "a"), book.SetCellFormula("Sheet1", "C4", "C2+C3")))
	table, err := Open(saveBook(t, book), testSchema)
	must(t, err)
	defer table.Close()
	wantError(t, table.Each(func(*Row) error { return nil }), "a formula with no stored value")
}

func TestAWorkbookNeedsNoStyles(t *testing.T) {
	book := excelize.NewFile()
	addSheet(t, book, "Sheet1", []any{"SKU", "Units"}, []any{"a", 1})
	content, err := book.WriteToBuffer()
	must(t, err)
	parts, err := zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
	must(t, err)
	var bare bytes.Buffer
	w := zip.NewWriter(&bare)
	for _, part := range parts.File {
		if part.Name != "xl/styles.xml" {
			must(t, w.Copy(part))
		}
	}
	must(t, w.Close())
	wantRows(t, save(t, bare.String()), testSchema, "a~1")
}
