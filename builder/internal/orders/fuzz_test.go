package orders_test

import (
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/table"
)

// FuzzOrders checks that every row keeps the promises of orders.Row, and that
// the summary accounts for them all, as a file and as a topic's record.
func FuzzOrders(f *testing.F) {
	f.Add("order,line,buyer,product,time,quantity,state,category\n1,1,b,a,2026-01-02T03:04:05Z,2,paid,A > B|C\n1,,,,2026-01-03,,cancelled,\n")
	f.Add("Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Cancelled at\n#1,,,,1,Hat,,\n#1,e,paid,2026-01-02 09:00:00 +0100,2,Tee,T,2026-01-03\n")
	f.Add("SKU;Date;Time;City;State;Sub-Category\na;01.02.2026;9:30 PM;x;Ohio;s\nPOST;13.02.2026;;;;\n")
	f.Add(`{"product":"a","hour":1767323045,"units":-2,"original_hour":"2026-01-01T00:00:00Z"}`)
	file := table.File{Path: filepath.Join(f.TempDir(), "orders")}
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := orders.NewReader(orders.Options{SkipBad: 1000})
		if err != nil {
			t.Fatal(err)
		}
		var yielded int64
		check := func(row *orders.Row) error {
			if !row.Implied {
				yielded++
			}
			if len(row.Product) == 0 && !row.Header && (!row.All || len(row.Order) == 0) || !utf8.Valid(row.Product) ||
				row.All && (row.Kind != orders.Retraction || row.Quantity != 0) || max(row.Quantity, -row.Quantity) > orders.MaxQuantity ||
				row.Time < 0 || row.Hour < 0 || row.State == "" {
				t.Fatalf("%+v", row)
			}
			return nil
		}
		if r.Read(t.Context(), file, check) != nil || r.ReadRecord("topic", 1, []byte(text), check) != nil {
			return
		}
		if s := r.Summary(); s.Rows != yielded+s.Filtered+s.Parts+s.Skipped {
			t.Fatalf("%d rows were yielded of %+v", yielded, s)
		}
	})
}
