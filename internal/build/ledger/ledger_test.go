package ledger

import (
	"fmt"
	"testing"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/feed"
	"github.com/salesrank/salesrank/internal/build/orders"
	"github.com/salesrank/salesrank/internal/build/score"
)

// What a ledger gives is tested in package engine, against runs from scratch.
// These tests are about what it keeps.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Ledger {
	l, err := Open(t.TempDir(), Rules{BuyerCap: 10})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func (l *Ledger) foldSale(t *testing.T, source int64, order string, hour int64) {
	b := count.Batch{Cutoff: (hour + 1) * 3600, KeepTitles: true}
	b.Add(source, &orders.Row{
		Order: []byte(order), Buyer: []byte("ann"), Product: []byte("A"), Title: []byte("Kite"),
		Time: hour * 3600, Hour: hour, Quantity: 1, State: "paid",
	})
	must(t, l.Fold(t.Context(), &b))
}

// kinds returns the first letter of every key.
func (l *Ledger) kinds(t *testing.T) (kinds string) {
	must(t, l.store.scan(t.Context(), nil, nil, func(key, _ []byte) error {
		kinds += string(key[:1])
		return nil
	}))
	return kinds
}

func TestWhatIsForgottenLeavesNoKey(t *testing.T) {
	defer func(n int) { forgetAtOnce = n }(forgetAtOnce)
	forgetAtOnce = 2
	l := open(t)
	for day := range int64(5) {
		l.foldSale(t, 1, fmt.Sprint(day), (1+day)*24)
	}
	for _, c := range []struct {
		day  int64
		want string
	}{{61, "bmnnnnnoooootttttuuuuu"}, {65, "bmnotu"}, {66, "m"}} {
		must(t, l.Finish(t.Context(), score.Default, score.Start(c.day*24)))
		if got := l.kinds(t); got != c.want {
			t.Errorf("on day %d the keys are %s, want %s", c.day, got, c.want)
		}
	}
}

func TestAnExportThatIsRewrittenHourlyIsKeptOnce(t *testing.T) {
	l := open(t)
	for source := range int64(20) {
		l.State.Positions.Files = []*feed.File{{Source: feed.Source{Number: source}, Resumable: true}}
		l.foldSale(t, source, "1", 24)
	}
	stored := make(map[string][]count.Event)
	must(t, l.loadOrders(t.Context(), stored, []string{"1"}))
	if len(stored["1"]) != 2 { // as a numbered line, and as the row that its file may yet repeat
		t.Errorf("the order has the events %+v", stored["1"])
	}
}
