// Package builder makes a rankfile from sorted lists: from table files of any
// size with [Build], or from a few lists in memory with [Write].
//
// The bytes depend on the lists alone, not on the order of rows, the format of
// files or the machine. After an error, what was written is of no use, so write
// to a temporary file and rename it. docs/lists.md describes the input.
package builder

import (
	"context"
	"io"
	"time"

	"github.com/salesrank/salesrank/internal/build/lists"
	"github.com/salesrank/salesrank/rankfile"
)

// Options say how to build. The zero value is valid. [Write] uses only Name,
// AsOf and Previous.
type Options struct {
	// Name names the ranking: a marketplace, say.
	Name string
	// AsOf is the time that the ranks are true of; by default, the current hour.
	// A _salesrank.json beside the lists gives other defaults for it and Name.
	AsOf time.Time
	// Previous is an earlier version, for previous ranks and movers. One from
	// loader.Read stays guarded, though every core reads it.
	Previous *rankfile.File

	// Categories is the path of a table of id, parent and name, or of Google's
	// product taxonomy.
	Categories string
	// Columns gives the header to read for a field, or "" to read none.
	Columns map[string]string
	// Renumber keeps each product's best row in a list, breaks ties by id and
	// closes holes. Without it those are errors.
	Renumber bool
	// Titles stores the products' titles.
	Titles bool
	// OmitSales stores no scores or units.
	OmitSales bool
	// Memory is how many bytes to use, 2 GB by default. Rows that do not fit go
	// to a file in Scratch.
	Memory int64
	// Scratch is a directory; by default, the system's temporary one.
	Scratch string
}

// List is one category's ranking.
type List struct {
	// Category is its id: "overall" for the whole shop, a path such as
	// "Sports > Safety", or any text.
	Category string
	// Name is what a badge calls it; by default, the id or a path's last part.
	Name string
	// Parent is the id of the category above it, which a path need not give.
	Parent string
	// Products holds ids, best first.
	Products []string
}

// Build writes the rankfile of the lists in paths, and returns its version. A
// path is a table, a directory of tables, or "-" for standard input. Build uses
// every core.
func Build(ctx context.Context, w io.Writer, paths []string, opts Options) (version string, err error) {
	summary, err := lists.Build(ctx, w, paths, opts.internal())
	if err != nil {
		return "", err
	}
	return summary.Version, nil
}

// Write writes the rankfile of the given lists, and returns its version. A
// product is ranked only where it is listed, not in the categories above.
func Write(w io.Writer, opts Options, given ...List) (version string, err error) {
	literals := make([]lists.Literal, len(given))
	for i, list := range given {
		literals[i] = lists.Literal(list)
	}
	return lists.Write(w, opts.internal(), literals)
}

func (o Options) internal() lists.Options {
	return lists.Options{
		Name: o.Name, AsOf: o.AsOf, Previous: o.Previous, Categories: o.Categories, Columns: o.Columns,
		Renumber: o.Renumber, Titles: o.Titles, OmitSales: o.OmitSales, Memory: o.Memory, Scratch: o.Scratch,
	}
}
