package builder

import (
	"context"
	"io"

	"github.com/salesrank/salesrank/rankfile"
)

// Rank writes the ranking of some orders to w, as a rankfile. The inputs are
// files, folders, "-" for standard input, and kafka://HOST:PORT/TOPIC. With
// none, the ledger in opts.State is only read. docs/inputs.md describes the rows.
func Rank(ctx context.Context, w io.Writer, inputs []string, opts RankOptions) (*Summary, error) {
	return start(ctx, inputs, opts, func(r *run) error {
		placement, err := r.loadPlacement(ctx)
		if err != nil {
			return err
		}
		if err := r.read(ctx); err != nil {
			return err
		}
		ranked, err := r.rank(ctx, placement)
		if err != nil {
			return err
		}

		r.Progress("writing", 0, 0)
		ranked.OmitSales = r.OmitSales
		header := rankfile.Header{Name: r.Name, AsOf: r.AsOf, Rules: r.rules.String(), Divisor: r.scale.Divisor()}
		write := func(previous *rankfile.File) (err error) {
			r.summary.Version, err = ranked.Write(ctx, w, header, previous)
			return err
		}
		if r.Previous == nil {
			return write(nil)
		}
		return r.Previous(r.AsOf, write)
	})
}
