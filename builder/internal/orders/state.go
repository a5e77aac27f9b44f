package orders

import (
	"errors"
	"fmt"
	"strings"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
)

// The states of a row that names none, and of what a "Cancelled at" time implies.
const (
	statePaid      = "paid"
	stateCancelled = "cancelled"
)

// knownStates has the words of Shopify, WooCommerce, Magento, BigCommerce,
// PrestaShop and Amazon. A partly refunded order is a sale, since its state does
// not say which line went back.
var knownStates = func() map[string]Kind {
	known := map[string]Kind{}
	for kind, states := range map[Kind]string{
		Sale: `paid, processing, completed, complete, shipped, delivered, fulfilled, dispatched, confirmed, captured,
			settled, invoiced, sale, sold, succeeded, success, unshipped, partially shipped, partially fulfilled,
			partially refunded, awaiting fulfillment, awaiting shipment, awaiting pickup, payment accepted,
			processing in progress, in transit, out for delivery, ready for pickup, picked up, packed`,
		Retraction: `cancelled, refunded, returned, voided, chargeback, charged back, reversed`,
		Unpaid: `pending, failed, on hold, unpaid, pending payment, awaiting payment, payment pending, payment review,
			payment error, payment failed, authorized, partially paid, declined, denied, expired, abandoned, incomplete,
			draft, checkout draft, holded, fraud, suspected fraud, trash`,
	} {
		for state := range strings.SplitSeq(states, ",") {
			known[strings.TrimSpace(state)] = kind
		}
	}
	return known
}()

// Rows are totalled by state, so two spellings of one state must not look like two.
var respelled = map[string]string{
	"canceled": "cancelled", "cancel": "cancelled", "cancellation": "cancelled",
	"refund": "refunded", "return": "returned", "void": "voided",
	"onhold": "on hold", "authorised": "authorized", "awaiting fulfilment": "awaiting fulfillment",
}

// stateName gives "On-Hold", "ON_HOLD" and WooCommerce's "wc-on-hold" one spelling.
func stateName(written string) string {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(written)), "wc-")
	name = strings.Join(strings.Fields(strings.NewReplacer("-", " ", "_", " ").Replace(name)), " ")
	if usual, ok := respelled[name]; ok {
		return usual
	}
	return name
}

// StateName returns the spelling that a Row has for a state, and whether the
// state is known without Options.States.
func StateName(written string) (name string, builtIn bool) {
	name = stateName(written)
	_, builtIn = knownStates[name]
	return name, builtIn
}

// ParseKind is the inverse of Kind.String.
func ParseKind(name string) (Kind, error) {
	for kind := Sale; kind <= Unpaid; kind++ {
		if strings.EqualFold(name, kind.String()) {
			return kind, nil
		}
	}
	return 0, fmt.Errorf("%q is no kind of state: use sale, retraction or unpaid", name)
}

// stateColumn reads one file's states.
type stateColumn struct {
	kinds map[string]Kind
	seen  map[string]state // by spelling

	// A State beside a City holds places, unless it holds a known state.
	maybePlace bool
	place      error // the complaint about its first place, should a state turn up
	anyKnown   bool
}

type state struct {
	name  string
	kind  Kind
	known bool
}

func (s *stateColumn) read(row *table.Row) (string, Kind, error) {
	cell := row.Cells[fieldState]
	if len(cell) == 0 {
		return statePaid, Sale, nil
	}
	st, ok := s.seen[string(cell)]
	if !ok {
		const mostSpellings = 1024
		if s.seen == nil || len(s.seen) > mostSpellings {
			s.seen = map[string]state{}
		}
		st.name = stateName(string(cell))
		st.kind, st.known = s.kinds[st.name]
		s.seen[string(cell)] = st
	}
	switch {
	case st.known && s.place != nil:
		return "", 0, s.place
	case st.known:
		s.anyKnown = true
		return st.name, st.kind, nil
	case !s.maybePlace || s.anyKnown:
		return "", 0, unknownState(row)
	case s.place == nil:
		// As text: the rows taken for sales since are past skipping.
		s.place = errors.New(unknownState(row).Error())
	}
	return statePaid, Sale, nil
}

func unknownState(row *table.Row) error {
	return row.Errorf(fieldState, "unknown state; give its kind with --state-kind %s (or =retraction, or =unpaid), or use --column state= if these are no order states",
		message.Quote(string(row.Cells[fieldState])+"=sale"))
}
