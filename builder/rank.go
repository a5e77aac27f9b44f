package builder

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/salesrank/salesrank/builder/internal/count"
	"github.com/salesrank/salesrank/internal/rankwriter"
	"github.com/salesrank/salesrank/rankfile"
)

// Rank writes the ranking of some orders to w, as a rankfile. The inputs are
// files, folders, "-" for standard input, and s3://, kafka://, postgres:// and
// mysql:// addresses. With none, the ledger in opts.State is only read. docs/inputs.md describes the rows.
func Rank(ctx context.Context, w io.Writer, inputs []string, opts RankOptions) (*Summary, error) {
	return start(ctx, inputs, opts, false, func(r *run) error { return r.write(ctx, w) })
}

func (r *run) write(ctx context.Context, w io.Writer) error {
	if err := r.read(ctx); err != nil {
		return err
	}
	extras := rankwriter.Extras{Attachments: r.placement.catalog.Attachments(r.AsOf, r.OmitVariants, r.placement.mayRank), OverallName: r.OverallName}
	ranked, err := r.rank(ctx)
	if err != nil {
		return err
	}

	r.Progress("writing", 0, 0)
	ranked.OmitSales = r.OmitSales
	header := rankfile.Header{Name: r.Name, AsOf: r.AsOf, Rules: r.rules.String(), Divisor: r.scale.Divisor()}
	if r.buyerCap != count.DefaultBuyerCap { // so that a change of it makes no false climbers
		header.Rules += fmt.Sprint(" buyer-cap=", r.buyerCap)
	}
	return r.older(r.DayBefore, header, func(dayBefore *rankfile.File) error {
		return r.older(r.Previous, header, func(previous *rankfile.File) (err error) {
			extras.DayBefore = dayBefore
			ranked.Extras = extras
			r.summary.Version, err = ranked.Write(ctx, w, header, previous)
			return err
		})
	})
}

// older calls use with the version that read finds, or with nil if there is none under the same rules.
func (r *run) older(read func(time.Time, func(*rankfile.File) error) error, header rankfile.Header, use func(*rankfile.File) error) error {
	if read == nil {
		return use(nil)
	}
	return read(r.AsOf, func(old *rankfile.File) error {
		if note := rankwriter.OtherRules(old, header); note != "" {
			r.summary.Notes, old = append(r.summary.Notes, note), nil
		}
		return use(old)
	})
}
