package table

import (
	"fmt"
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
