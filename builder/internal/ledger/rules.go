package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/dates"
	"github.com/salesrank/salesrank/builder/internal/orders"
)

// Rules are the settings that shape what a ledger holds.
type Rules struct {
	BuyerCap    int64       `json:"buyer_cap"`
	WholeOrders bool        `json:"whole_orders,omitempty"`
	Reading     string      `json:"reading"` // the fingerprint of the options for reading rows
	DateOrder   dates.Order `json:"date_order"`
	// Exclude lists the products whose rows format 1 dropped.
	Exclude []string `json:"exclude"`
	// NewStates holds STATE=KIND for states that were not built in. More may come,
	// since until then a row with such a state could not be read.
	NewStates []string `json:"new_states"`
}

func (r Rules) counting() count.Rules {
	return count.Rules{BuyerCap: r.BuyerCap, WholeOrders: r.WholeOrders}
}

// Adopt takes on a run's rules. It refuses those that it cannot honour, since the
// ledger holds rows as they were read and units as they were capped.
func (l *Ledger) Adopt(reading orders.Options, buyerCap int64, exclude []string) error {
	old := l.State.Rules
	rules := Rules{BuyerCap: buyerCap, WholeOrders: reading.WholeOrders, DateOrder: cmp.Or(reading.DateOrder, old.DateOrder), Exclude: old.Exclude}
	reading.States = maps.Clone(reading.States)
	for state, kind := range reading.States {
		name, builtIn := orders.StateName(state)
		if choice := name + "=" + kind.String(); !builtIn || slices.Contains(old.NewStates, choice) {
			rules.NewStates = append(rules.NewStates, choice)
			delete(reading.States, state)
		}
	}
	rules.Reading = reading.Fingerprint()
	product := slices.IndexFunc(old.Exclude, func(p string) bool { return !slices.Contains(exclude, p) })
	state := slices.IndexFunc(old.NewStates, func(s string) bool { return !slices.Contains(rules.NewStates, s) })
	updates := map[bool]string{false: "--updates line", true: "--updates order"}
	var was, is string
	switch {
	case l.State.Commit == 0:
	case old.BuyerCap != rules.BuyerCap:
		was, is = fmt.Sprint("--buyer-cap ", old.BuyerCap), fmt.Sprint("--buyer-cap ", rules.BuyerCap)
	case old.WholeOrders != rules.WholeOrders && l.format > 1: // format 1 has no versions to read either way
		was, is = updates[old.WholeOrders], updates[rules.WholeOrders]
	case old.Reading != rules.Reading:
		was, is = old.Reading, rules.Reading
	case old.DateOrder != dates.Undecided && old.DateOrder != rules.DateOrder:
		was, is = fmt.Sprint("--date-order ", old.DateOrder), fmt.Sprint("--date-order ", rules.DateOrder)
	case product >= 0:
		was, is = fmt.Sprintf("--exclude %q", old.Exclude[product]), "no such flag"
	case state >= 0:
		was, is = fmt.Sprintf("--state-kind %q", old.NewStates[state]), "no such flag"
	}
	if was != "" {
		return fmt.Errorf("the ledger %s was made with %s, and this run has %s; keep the old flags, or %s", l.dir, was, is, l.rebuild())
	}
	l.State.Rules = rules
	return nil
}
