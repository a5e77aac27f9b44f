package count

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// event reads "ORDER PRODUCT QUANTITY STATE", and then any of line=, buyer=, store=,
// family=, time=, version=, refunded=, source= and the words header and old.
func event(text string) Event {
	words := strings.Fields(text)
	number := func(text string) int64 { n, _ := strconv.ParseInt(text, 10, 64); return n }
	e := Event{Order: words[0], Product: strings.Trim(words[1], "-"), Quantity: number(words[2]), State: words[3], Time: 1, Flags: Current | Fresh}
	e.Flags |= map[string]Flags{"refunded": Retracts, "returned": Retracts, "cancelled": Retracts, "pending": NotPaid}[e.State]
	if words[2] == "all" {
		e.Quantity = All
	}
	for _, word := range words[4:] {
		name, value, _ := strings.Cut(word, "=")
		if field := map[string]*string{"line": &e.Line, "buyer": &e.Buyer, "store": &e.Store, "family": &e.Family}[name]; field != nil {
			*field = value
		} else if field := map[string]*int64{"time": &e.Time, "version": &e.Version, "refunded": &e.Refunded, "source": &e.Source}[name]; field != nil {
			*field = number(value)
		} else {
			e.Flags ^= map[string]Flags{"header": IsHeader, "old": Current}[name]
		}
	}
	if e.Line == "" || !e.Is(Current) {
		e.Flags |= Unlined
	}
	return e
}

func TestTheRules(t *testing.T) {
	for name, c := range map[string]struct{ rows, want string }{
		"an edit":                  {"1 A 5 paid line=1 version=1; 1 A 1 paid line=1 version=2", "A:1"},
		"an exchange":              {"1 A 5 paid line=1 version=1; 1 B 5 paid line=1 version=2", "B:5"},
		"a restored order":         {"1 A 5 cancelled version=1; 1 A 5 paid version=2", "A:5"},
		"a payment that fails":     {"1 A 5 paid version=1; 1 A 5 pending version=2", ""},
		"an undated row is oldest": {"1 A 5 paid; 1 A 2 paid version=1", "A:2"},
		"a line that is missing":   {"1 A 5 paid version=1; 1 B 1 paid version=1; 1 B 1 paid version=2", "A:5 B:1 lacking"},
		"whole orders":             {"1 A 5 paid version=1; 1 B 1 paid version=1; 1 B 1 paid version=2", "B:1"},
		"exports that disagree":    {"1 A 5 paid line=1 source=1; 1 A 1 paid line=1 source=2", "A:5 disputed"},
		"exports that overlap":     {"1 A 1 paid source=1; 1 A 1 paid source=1; 1 A 1 paid source=2; 1 A 1 paid source=2", "A:2"},
		"a split shipment":         {"1 A 2 shipped line=1; 1 A 3 paid line=2; 1 A 3 shipped line=2 time=9", "A:5"},
		"lines and no lines":       {"1 A 2 paid line=1; 1 A 3 paid", "A:3"},
		"two stores":               {"1 A 2 paid store=nl; 1 A 3 paid store=fr; 1 A all cancelled store=fr time=5", "A:2"},
		"refunded units":           {"1 A 5 paid line=1 refunded=2; 1 A 2 returned line=1 time=7", "A:3"},
		"two buyers":               {"1 A 8 paid line=1 buyer=x; 1 A 8 paid line=1 buyer=y; 2 A 8 paid buyer=x", "A:16"},
		"variants share a cap":     {"1 S 8 paid buyer=x family=T; 2 M 8 paid buyer=x family=T; 3 M 8 paid buyer=y family=T", "M:10 S:8"},
		"a credit note":            {"1 A 3 paid buyer=x; 2 A 3 paid buyer=x time=2; 3 A -4 paid buyer=x time=3; 4 A 1 paid buyer=x time=4", "A:3"},
		"a refund of no sale":      {"1 A 3 paid buyer=x; 2 A 3 pending buyer=x; 2 A -3 paid buyer=x time=3", "A:3"},
		"a header":                 {"1 A 30 paid time=0; 1 - 1 paid header buyer=x store=nl; 2 A 5 paid buyer=x; 3 B 1 paid time=0", "A:10"},
		"an unpaid header":         {"1 A 3 paid; 1 - 1 pending header", ""},
		"a header is restored":     {"1 A 3 paid time=0; 1 - all cancelled header version=1; 1 - 1 paid header version=2", "A:3"},
		"an old refund again":      {"1 A 5 paid old; 1 A 2 refunded old time=2; 1 A 5 paid line=a store=nl; 1 A 2 refunded line=a store=nl time=2", "A:3"},
		"an old sale is edited":    {"1 A 5 paid old line=1; 1 B 2 paid line=1 version=1", "B:2"},
		"another store's order":    {"1 A 5 paid old buyer=x; 1 A 2 paid store=fr buyer=y time=9", "A:7"},
	} {
		var events []Event
		for row := range strings.SplitSeq(c.rows, ";") {
			events = append(events, event(row))
		}
		for range 2 { // and in the other order
			slices.Reverse(events)
			s, account, units := NewSettlement(Rules{BuyerCap: 10, WholeOrders: name == "whole orders"}), new(Account), map[string]int64{}
			for order := range ByOrder(events) {
				s.Settler(0).Settle(order)
			}
			err := s.Finish(t.Context(), account, func(t *Tally, _ string) { units[string(t.Product)] += t.Units })
			var got []string
			for _, product := range slices.Sorted(maps.Keys(units)) {
				got = append(got, fmt.Sprint(product, ":", units[product]))
			}
			got = slices.Concat(got, slices.Repeat([]string{"disputed"}, int(account.Disputed)), slices.Repeat([]string{"lacking"}, int(account.Lacking)))
			if err != nil || strings.Join(got, " ") != c.want {
				t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
			}
			var fates int64
			rows, _ := account.Close(0)
			for _, n := range rows {
				fates += n
			}
			if fates != int64(len(events)) {
				t.Errorf("%s: %d rows have the fates %v", name, len(events), rows)
			}
		}
	}
}
