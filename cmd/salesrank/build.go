package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/memory"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/rankfile"
)

func init() { commands = append(commands, newBuildCommand) }

func newBuildCommand() *cobra.Command {
	var (
		shared              buildFlags
		renumber, keepRanks bool
		skipBad             int
		budget              = byteSize(2e9)
		scratch             string
		catalog             []string
	)
	cmd := &cobra.Command{
		Use:     "build LISTS... --out FILE",
		GroupID: groupMake,
		Short:   "Make a rankfile from sorted lists",
		Long: `Make a rankfile from lists that Spark, SQL or anything else has sorted.

LISTS are files, directories, s3:// prefixes or -: CSV, TSV, JSON Lines,
Parquet or .xlsx, perhaps in gzip or zstd. They have the columns category and
product, with rank, score or both; optionally units, category_name, title, and
an exact key in place of the score. With neither rank nor score, row order is
the order. The whole shop's list is the category "overall".

The as-of time is --at, or that of a _salesrank.json beside the lists, or the
current hour.`,
		Example: `  salesrank build lists.csv --out shop.rank
  salesrank build spark-out/ --previous last.rank --out next.rank
  salesrank build scraped.xlsx --column product=Title --renumber --out shop.rank`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var summary *builder.Summary
			progress := startProgress(cmd.ErrOrStderr())
			opts := builder.Options{
				Name: shared.name, AsOf: shared.at.Time, Categories: shared.categories, Columns: map[string]string{}, Encoding: shared.encoding,
				Renumber: renumber, KeepRanks: keepRanks, SkipBad: skipBad, Titles: shared.titles, OmitSales: shared.omitSales,
				Catalog: catalog, OverallName: shared.overallName,
				Memory: int64(budget), Scratch: cmp.Or(scratch, filepath.Dir(shared.out)),
				Progress: progress.update, Report: func(s *builder.Summary) { summary = s },
			}
			for field, headers := range shared.columns {
				opts.Columns[field] = headers[len(headers)-1]
			}
			memory.LimitGarbage(min(int64(budget)/8, memory.DefaultGarbage))
			err := buildLists(cmd.Context(), paths, &shared, opts)
			if progress.clear(); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "%vWrote %s in %s to %s.\n", summary,
				message.Count(summary.Products, "product"), message.Count(summary.Lists, "list"), message.Printable(shared.out))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), summary.Version)
			return err
		},
	}
	shared.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&renumber, "renumber", false, "keep each product's best row, break ties by id and close holes")
	flags.BoolVar(&keepRanks, "keep-ranks", false, "take lists that hold only some ranks, so that #783 stays #783")
	flags.StringArrayVar(&catalog, "catalog", nil, "take variants and new releases from this `file` (repeatable)")
	flags.IntVar(&skipBad, "skip-bad", 0, "leave out up to `N` bad rows, and list them")
	flags.Var(&budget, "memory", "memory to use; rows that do not fit go to a scratch file")
	flags.StringVar(&scratch, "scratch", "", "the folder for that file (default: that of --out)")
	return cmd
}

func buildLists(ctx context.Context, paths []string, f *buildFlags, opts builder.Options) error {
	if err := table.CheckNotInput(f.out, slices.Concat([]string{f.categories}, paths, opts.Catalog)); err != nil {
		return err
	}
	return disk.Write(f.out, 0o444, func(w io.Writer) error {
		return readOptional(f.dayBefore, func(dayBefore *rankfile.File) error {
			return readOptional(f.previous, func(previous *rankfile.File) (err error) {
				opts.Previous, opts.DayBefore = previous, dayBefore
				_, err = builder.Build(ctx, w, paths, opts)
				return err
			})
		})
	})
}
