package export

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

func snapshot(t *testing.T, lists ...clienttest.List) *client.Snapshot {
	t.Helper()
	s, err := clienttest.New(t, lists...).Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func numbered(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint("p", i)
	}
	return ids
}

func TestRowsComeInOrderWithExactIDs(t *testing.T) {
	ids := append(numbered(5*chunkRows), "007", "=A1", " spaced\u00a0", `a,"b"`, "line\nbreak", "靴👟")
	s := snapshot(t, clienttest.List{Category: "a,b", Products: ids}, clienttest.List{Category: "unsold"})
	for _, top := range []int{0, 1, chunkRows, chunkRows + 1, 1 << 30} {
		var out bytes.Buffer
		if err := Write(t.Context(), &out, s, Options{Top: top}); err != nil {
			t.Fatal(err)
		}
		records, err := csv.NewReader(&out).ReadAll()
		want := ids
		if top > 0 {
			want = ids[:min(top, len(ids))]
		}
		if err != nil || len(records) != 1+len(want) {
			t.Fatalf("top %d: %d records, %v", top, len(records), err)
		}
		for i, id := range want {
			if !slices.Equal(records[i+1], []string{"a,b", strconv.Itoa(i + 1), id, "", "", ""}) {
				t.Fatalf("top %d, row %d: %q", top, i+1, records[i+1])
			}
		}
	}
}

type fullDisk struct{ room int }

var errFull = errors.New("no room")

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestAFailureOrASignalStopsIt(t *testing.T) {
	s := snapshot(t, clienttest.List{Category: "all", Products: numbered(40 * chunkRows)})
	if err := Write(t.Context(), &fullDisk{100_000}, s, Options{}); !errors.Is(err, errFull) {
		t.Errorf("a full disk: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Write(ctx, &fullDisk{1 << 30}, s, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a signal: %v", err)
	}
}

func TestASheetTakesNoMoreRowsThanExcelLoads(t *testing.T) {
	s := snapshot(t, clienttest.List{Category: "a", Products: numbered(1024)}, clienttest.List{Category: "b", Products: numbered(1023)})
	o := Options{Spreadsheet: true, Categories: slices.Repeat([]string{"a"}, 1024)}
	if err := Write(t.Context(), &fullDisk{}, s, o); err == nil || !strings.Contains(err.Error(), "1048576 rows") {
		t.Errorf("one row too many: %v", err)
	}
	if err := WriteWorkbook(t.Context(), &fullDisk{}, s, Options{Categories: o.Categories}); err == nil || !strings.Contains(err.Error(), "1048576 rows") {
		t.Errorf("one row too many for a workbook: %v", err)
	}
	o.Categories[0] = "b"
	if _, err := o.choose(s); err != nil {
		t.Errorf("a full sheet: %v", err)
	}
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for _, text := range []string{
		"=1+1", "+A1", "-A1", "@SUM(A1)", "＝1", " =1", "#N/A", "'quoted",
		"007", "123456789012", "1E5", "1.10", "3-4", "1/2", "12:30", "5%", "$5", "(5)", "1 AM", "9 p", "MAR1", "1-Sept", "true",
	} {
		if got := asText(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"", "0", "23843", "12345678901", "85123A", "B0CJM1GNFQ", "March", "Toys > Age 3-5", "a=b", "靴👟", "靴1"} {
		if got := asText(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for text, want := range map[string]string{"a;=1": "a;'=1", "a\n+1": "a\n'+1", "\t=1": "'\t'=1", `a;"=1`: `a;'"=1`} {
		if got := asText(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAWorkbookHoldsIDsAsText(t *testing.T) {
	ids := []string{"=1+1", "+1", "-1", "@x", "00123", "1e5", "12345678901234567890", "2026-03-01", "TRUE", "'a", " <b>&\t", "a\nb", "_x0041_", "靴👟"}
	var out bytes.Buffer
	s := snapshot(t, clienttest.List{Category: "007", Name: "=A1", Products: append(ids, numbered(chunkRows)...)})
	if err := WriteWorkbook(t.Context(), &out, s, Options{Names: true, Top: chunkRows + 1}); err != nil {
		t.Fatal(err)
	}
	book, err := excelize.OpenReader(&out)
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	rows, err := book.GetRows("Ranks")
	if err != nil || len(rows) != chunkRows+2 || rows[0][7] != "title" {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for i, id := range ids {
		kind, _ := book.GetCellType("Ranks", fmt.Sprint("C", i+2))
		if !slices.Equal(rows[i+1], []string{"007", strconv.Itoa(i + 1), id, "", "", "", "=A1"}) || kind != excelize.CellTypeInlineString {
			t.Errorf("%q became %q, of type %v", id, rows[i+1], kind)
		}
	}
}
