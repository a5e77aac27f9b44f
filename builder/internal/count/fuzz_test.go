package count_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/internal/score"
)

// FuzzLedgerRecords reads bytes as each kind of record that a ledger stores.
// What decodes must encode back to the same records, and go through the rules.
func FuzzLedgerRecords(f *testing.F) {
	sale := count.Event{Order: "1", Product: "A", Buyer: "ann", State: "paid", Category: "Toys", Time: 3600, Quantity: 12, Version: 5, Refunded: 1, Flags: count.Fresh | count.Current}
	note := count.Event{Order: "2", Product: "A", Buyer: "ann", State: "paid", Time: 7200, Quantity: -1}
	cancellation := count.Event{Order: "1", State: "cancelled", Time: 9000, Quantity: count.All, Flags: count.Retracts}
	f.Add(cancellation.Append(note.Append(sale.Append(sale.Append(nil)))))
	var tallies count.Tallies
	tally := count.Tally{Product: []byte("A"), Category: []byte("Toys"), Hour: 5, Amounts: count.Amounts{Units: 3, Capped: 2}}
	tallies.Add(&tally)
	f.Add(tallies.Pages(0)[0])
	f.Add([]byte("\x01A\x04Toys\x06\x00\x00\x00\x00\x00\x03\x00\x00\x00"))

	f.Fuzz(func(t *testing.T, data []byte) {
		if events, err := count.DecodeEvents(nil, data); err == nil {
			var again []byte
			for i := range events {
				again = events[i].Append(again)
			}
			if got, err := count.DecodeEvents(nil, again); err != nil || !slices.Equal(got, events) {
				t.Fatalf("%+v came back as %+v (%v)", events, got, err)
			}
			settlement := count.NewSettlement(count.Rules{BuyerCap: 10})
			for order := range count.ByOrder(events) {
				settlement.Settler(0).Settle(order)
			}
			_ = settlement.Finish(t.Context(), new(count.Account), func(tally *count.Tally, _ string) {
				if tally.Units < 0 || tally.Units > 10 {
					t.Errorf("%+v is outside the cap", tally)
				}
			})
		}

		var again count.Tallies
		want, got := make(count.Sums), make(count.Sums)
		_ = count.ReadPage(0, data, func(tally *count.Tally) {
			again.Add(tally)
			want.Add(tally)
		})
		if err := again.Read(0, got.Add); err != nil || len(got) != len(want) {
			t.Fatalf("%v came back as %v (%v)", want, got, err)
		}

		var totals count.Totals
		totals.Parts[0] = data
		if totals.Rewrite(t.Context(), func(total *count.Total) bool { return total.Key != score.Key{} }) == nil {
			n, _, err := totals.Size(t.Context())
			err = errors.Join(err, totals.Drain(0, func(sums []count.Total) error { n -= len(sums); return nil }))
			if err != nil || n != 0 {
				t.Fatalf("Size and Drain differ by %d (%v)", n, err)
			}
		}
	})
}
