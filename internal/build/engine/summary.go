package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/feed"
	"github.com/salesrank/salesrank/internal/build/orders"
)

// A Summary accounts for a run. With a ledger, its rows are the new ones.
type Summary struct {
	Version           string // of the rankfile, if one was written
	AsOf, WindowStart time.Time
	NewestOrder       time.Time // the newest row's time, in this run or an earlier one

	Sources feed.Report
	Input   orders.Summary
	Catalog []string // which of its columns was read as what

	// Rows has the fate of each row that was read and not skipped as bad, of each
	// that was Implied by a cancellation time, and of each that the ledger Released.
	Rows              count.Rows
	Implied, Released int
	Amounts           count.Amounts // in the window

	Products, Lists  int // ranked
	Inactive, TooFew int // products that sold and were not ranked
	Unlisted         int // ranked products that the catalogue lacks

	// TopScore is the first product's score under the decay measure, and Thin
	// says that an order or two could have made it.
	TopScore float64
	Thin     bool

	Written int // rows of counted units
}

var fateNames = map[count.Fate]string{
	count.Counted:    "counted",
	count.Retracted:  "retracted: sales that were wholly taken back",
	count.Capped:     "capped: sales wholly above the buyer cap",
	count.Outside:    "outside the window",
	count.Retraction: "refunds and cancellations, taken off their purchases",
	count.Unmatched:  "unmatched: refunds or cancellations with no purchase",
	count.Duplicate:  "duplicate",
	count.Restated:   "later states of a purchase, such as shipped",
	count.Unpaid:     "unpaid",
	count.Empty:      "with no units",
	count.Excluded:   "excluded",
	count.Waiting:    "at or after the as-of time, left for a later run",
}

// String returns lines for the user.
func (s *Summary) String() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	figure := func(n int64, what string) {
		if n != 0 {
			line("  %11s  %s", humanize.Comma(n), what)
		}
	}

	line("Read %s from %s.", plural(s.Input.Rows, "row"), s.sources())
	for _, layout := range s.Input.Layouts {
		line("  columns of %s", layout)
	}
	for _, layout := range s.Catalog {
		line("  catalogue: %s", layout)
	}
	for _, note := range slices.Concat(s.Input.Notes, s.Sources.Notes) {
		line("  note: %s", note)
	}
	for _, err := range s.Input.Bad {
		line("  skipped: %v", err)
	}

	if s.Rows != (count.Rows{}) || s.Input.Skipped > 0 {
		heading := "Rows"
		if s.Implied > 0 {
			heading += ", with " + humanize.Comma(int64(s.Implied)) + " more for the cancellation times in them"
		}
		if s.Released > 0 {
			heading += ", with " + humanize.Comma(int64(s.Released)) + " that had waited in the ledger"
		}
		line("%s:", heading)
	}
	for fate, n := range s.Rows {
		figure(n, fateNames[count.Fate(fate)])
	}
	figure(s.Input.Skipped, "bad, and skipped")
	if s.Amounts != (count.Amounts{}) {
		line("Units that they put in the window, from %s:", s.WindowStart.Format(time.DateOnly))
	}
	figure(s.Amounts.Units, "counted")
	figure(s.Amounts.Retracted, "retracted")
	figure(s.Amounts.Capped, "capped")

	line("As of %s; the newest row is from %s.", s.AsOf.Format(time.RFC3339), s.NewestOrder.Format(time.RFC3339))
	if s.Lists > 0 {
		line("Ranked %s in %s.", plural(s.Products, "product"), plural(s.Lists, "list"))
	}
	figure(int64(s.Unlisted), "of them are not in the catalogue")
	figure(int64(s.Inactive), "more sold, but are inactive")
	figure(int64(s.TooFew), "more have too few units")
	if s.Thin {
		line("Sales are thin: first place has a score of %.3g, which an order or two can make. For steadier ranks, try --measure window.", s.TopScore)
	}
	return b.String()
}

func (s *Summary) sources() string {
	text := plural(s.Sources.Read, "source")
	if n := s.Sources.Unchanged; n > 0 {
		text += "; " + plural(n, "file") + " had nothing new"
	}
	if n := s.Sources.Identical; n > 0 {
		text += "; skipped " + plural(n, "file") + " identical to another"
	}
	return text
}

func plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
