package builder

import (
	"context"
	"io"

	"github.com/salesrank/salesrank/internal/rankwriter"
	"github.com/salesrank/salesrank/rankfile"
)

// Rank writes the ranking of some orders to w, as a rankfile. The inputs are
// files, folders, "-" for standard input, and s3://, kafka://, postgres:// and
// mysql:// addresses. With none, the ledger in opts.State is only read. docs/inputs.md describes the rows.
func Rank(ctx context.Context, w io.Writer, inputs []string, opts RankOptions) (*Summary, error) {
	return start(ctx, inputs, opts, false, func(r *run) error {
		if err := r.read(ctx); err != nil {
			return err
		}
		ranked, err := r.rank(ctx)
		if err != nil {
			return err
		}

		r.Progress("writing", 0, 0)
		ranked.OmitSales = r.OmitSales
		header := rankfile.Header{Name: r.Name, AsOf: r.AsOf, Rules: r.rules.String(), Divisor: r.scale.Divisor()}
		write := func(previous *rankfile.File) (err error) {
			if note := rankwriter.OtherRules(previous, header); note != "" {
				r.summary.Notes, previous = append(r.summary.Notes, note), nil
			}
			r.summary.Version, err = ranked.Write(ctx, w, header, previous)
			return err
		}
		if r.Previous == nil {
			return write(nil)
		}
		return r.Previous(r.AsOf, write)
	})
}
