package builder

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder/internal/catalog"
	"github.com/salesrank/salesrank/builder/internal/lists"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/rankwriter"
	"github.com/salesrank/salesrank/rankfile"
)

// Options say how to build from sorted lists. The zero value is valid.
type Options struct {
	// Name names the ranking: a marketplace, say.
	Name string
	// AsOf is the time that the ranks are true of; by default, the current hour.
	// A _salesrank.json beside the lists gives other defaults for it and Name.
	AsOf time.Time
	// Previous is an earlier version, for previous ranks and movers. One from
	// loader.Read stays guarded, though every core reads it.
	Previous *rankfile.File

	// DayBefore is the version of a day earlier, for the day's movers.
	DayBefore *rankfile.File
	// OverallName names the overall list for labels in the shopper's language.
	OverallName string
	// Catalog names tables from which to take variants and new releases. It changes no rank.
	Catalog []string

	// Categories is the path of a table of id, parent and name, or of Google's
	// product taxonomy.
	Categories string
	// Columns gives the header to read for a field, or "" to read none.
	Columns map[string]string
	// Encoding is as in [RankOptions].
	Encoding string
	// Renumber keeps each product's best row in a list, breaks ties by id and
	// closes holes. Without it those are errors.
	Renumber bool
	// KeepRanks takes lists that hold only some ranks, so that #783 stays #783.
	KeepRanks bool
	// SkipBad is how many bad rows may be left out.
	SkipBad int
	// Titles stores the products' titles.
	Titles bool
	// OmitSales stores no scores or units.
	OmitSales bool
	// Memory is how many bytes to use, 2 GB by default. Rows that do not fit go
	// to a file in Scratch.
	Memory int64
	// Scratch is a directory; by default, the system's temporary one.
	Scratch string

	// Progress is as in [RankOptions].
	Progress func(stage string, done, total int64)
	// Report, if set, is given the summary of a [Build] that went well.
	Report func(*Summary)
}

// List is one category's ranking. Its Category is "overall", a path such as
// "Sports > Safety", or any id, which may have a Name and a Parent. Its Products
// are ids, best first.
type List = rankwriter.List

// Build writes the rankfile of the lists in paths, and returns its version. A
// path is a table, a directory of tables, or "-" for standard input. Build uses
// every core. docs/lists.md describes the input.
func Build(ctx context.Context, w io.Writer, paths []string, opts Options) (version string, err error) {
	options := opts.internal()
	if options.Extras, err = opts.extras(ctx); err != nil {
		return "", err
	}
	summary, err := lists.Build(ctx, w, paths, options)
	if err != nil {
		return "", err
	}
	if opts.Report != nil {
		opts.Report(&Summary{Version: summary.Version, AsOf: summary.AsOf, Products: int(summary.Products), Lists: summary.Lists, details: &summary})
	}
	return summary.Version, nil
}

// Write writes the rankfile of the given lists, and returns its version. A
// product is ranked only where it is listed, not in the categories above. The
// lists have no columns or titles, so Write refuses those options.
func Write(w io.Writer, opts Options, given ...List) (version string, err error) {
	if len(opts.Columns) > 0 || opts.Titles {
		return "", message.Usagef("lists in memory have no Columns or Titles; leave those options out, or use Build")
	}
	defined, err := catalog.ReadTree(opts.Categories, opts.Encoding)
	if err != nil {
		return "", err
	}
	if opts.Renumber {
		given = slices.Clone(given)
		for i := range given {
			given[i].Products = withoutRepeats(given[i].Products)
		}
	}
	if opts.AsOf.IsZero() {
		opts.AsOf = time.Now().Truncate(time.Hour)
	}
	extras, err := opts.extras(context.Background())
	if err != nil {
		return "", err
	}
	file := rankwriter.File{Header: rankfile.Header{Name: opts.Name, AsOf: opts.AsOf}, Previous: opts.Previous, Extras: extras(opts.AsOf)}
	return file.WriteLists(w, defined, given)
}

// extras reads the catalogue. What is new depends on the as-of time, which the lists may give.
func (o Options) extras(ctx context.Context) (func(asOf time.Time) rankwriter.Extras, error) {
	if o.KeepRanks && (len(o.Catalog) > 0 || o.DayBefore != nil) {
		return nil, message.Usagef("--keep-ranks goes with neither --catalog nor --day-before")
	}
	products, err := catalog.Load(ctx, o.Catalog, catalog.Options{Encoding: o.Encoding})
	return func(asOf time.Time) rankwriter.Extras {
		return rankwriter.Extras{DayBefore: o.DayBefore, OverallName: o.OverallName, Attachments: products.Attachments(asOf, false, func([]byte) bool { return true })}
	}, err
}

func withoutRepeats(ids []string) (kept []string) {
	seen := make(map[string]bool)
	for _, id := range ids {
		if !seen[id] {
			seen[id], kept = true, append(kept, id)
		}
	}
	return kept
}

func (o Options) internal() lists.Options {
	return lists.Options{
		Name: o.Name, AsOf: o.AsOf, Previous: o.Previous, Categories: o.Categories, Columns: o.Columns,
		Renumber: o.Renumber, Titles: o.Titles, OmitSales: o.OmitSales, Memory: o.Memory, Scratch: o.Scratch,
		KeepRanks: o.KeepRanks, SkipBad: o.SkipBad, Encoding: o.Encoding, Progress: o.Progress,
	}
}
