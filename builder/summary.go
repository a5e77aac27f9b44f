package builder

import (
	"fmt"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/builder/internal/orders"
	"github.com/salesrank/salesrank/internal/message"
)

// A Summary says what a run did.
type Summary struct {
	// Version names the rankfile, if one was written.
	Version string
	AsOf    time.Time
	// NewestOrder is the time of the newest order row, in this run or an earlier one.
	NewestOrder time.Time
	// Products is how many are ranked, and Lists in how many lists.
	Products, Lists int

	details fmt.Stringer
}

// String returns lines for people: how the input was read, and what became of
// its rows. The wording may change.
func (s *Summary) String() string { return s.details.String() }

// A report accounts for a run over orders. With a ledger, its rows are the new ones.
type report struct {
	Version           string // of the rankfile, if one was written
	AsOf, WindowStart time.Time
	NewestOrder       time.Time // the newest row's time, in this run or an earlier one

	Sources orders.Report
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

	Written int    // rows of counted units
	Out     string // where they went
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

func (s *report) String() string {
	var b message.Lines
	line := b.Addf
	figure := func(n int64, what string) {
		if n != 0 {
			line("  %11s  %s", message.Number(n), what)
		}
	}

	line("Read %s from %s.", message.Count(s.Input.Rows, "row"), s.sources())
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
			heading += ", with " + message.Number(s.Implied) + " more for the cancellation times in them"
		}
		if s.Released > 0 {
			heading += ", with " + message.Number(s.Released) + " that had waited in the ledger"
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
		line("Ranked %s in %s.", message.Count(s.Products, "product"), message.Count(s.Lists, "list"))
	}
	figure(int64(s.Unlisted), "of them are not in the catalogue")
	figure(int64(s.Inactive), "more sold, but are inactive")
	figure(int64(s.TooFew), "more have too few units")
	if s.Thin {
		line("Sales are thin: first place has a score of %.3g, which an order or two can make. For steadier ranks, try --measure window.", s.TopScore)
	}
	if s.Out != "" {
		line("Wrote %s to %s.", message.Count(s.Written, "row"), s.Out)
	}
	return b.String()
}

func (s *report) sources() string {
	text := message.Count(s.Sources.Read, "source")
	if n := s.Sources.Unchanged; n > 0 {
		text += "; " + message.Count(n, "file") + " had nothing new"
	}
	if n := s.Sources.Identical; n > 0 {
		text += "; skipped " + message.Count(n, "file") + " identical to another"
	}
	return text
}
