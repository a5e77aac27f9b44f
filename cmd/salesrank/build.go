package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/atomicfile"
	"github.com/salesrank/salesrank/internal/build/lists"
	"github.com/salesrank/salesrank/rankfile"
)

func init() { commands = append(commands, newBuildCommand) }

func newBuildCommand() *cobra.Command {
	var (
		shared   buildFlags
		renumber bool
		memory   = byteSize(lists.DefaultMemory)
		scratch  string
	)
	cmd := &cobra.Command{
		Use:     "build LISTS... --out FILE",
		GroupID: groupMake,
		Short:   "Make a rankfile from sorted lists",
		Long: `Make a rankfile from lists that Spark, SQL or anything else has sorted.

LISTS are files, directories or - for standard input: CSV, TSV, JSON Lines,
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
			opts := lists.Options{
				Name: shared.name, AsOf: shared.at.Time, Categories: shared.categories, Columns: shared.columns,
				Renumber: renumber, Titles: shared.titles, OmitSales: shared.omitSales,
				Memory: int64(memory), Scratch: cmp.Or(scratch, filepath.Dir(shared.out)),
			}
			if err := opts.Check(); err != nil {
				return usagef("%w", err)
			}
			collectOften()
			progress := startProgress(cmd.ErrOrStderr())
			opts.Progress = progress.update
			summary, err := buildLists(cmd.Context(), paths, &shared, opts)
			progress.stop()
			if err != nil {
				return err
			}
			printBuilt(cmd.ErrOrStderr(), shared.out, summary)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), summary.Version)
			return err
		},
	}
	shared.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&renumber, "renumber", false, "keep each product's best row, break ties by id and close holes")
	flags.Var(&memory, "memory", "memory to use; rows that do not fit go to a scratch file")
	flags.StringVar(&scratch, "scratch", "", "the folder for that file (default: that of --out)")
	return cmd
}

func buildLists(ctx context.Context, paths []string, f *buildFlags, opts lists.Options) (summary lists.Summary, err error) {
	if err := checkNotInput(f.out, append([]string{f.categories}, paths...)); err != nil {
		return summary, err
	}
	err = atomicfile.Write(f.out, 0o444, func(w io.Writer) error {
		build := func(previous *rankfile.File) (err error) {
			opts.Previous = previous
			summary, err = lists.Build(ctx, w, paths, opts)
			return err
		}
		if f.previous == "" {
			return build(nil)
		}
		return readSource(f.previous, build)
	})
	return summary, err
}

func printBuilt(w io.Writer, out string, s lists.Summary) {
	fmt.Fprintf(w, "Read %s from %s.\n", counted(s.Rows, "row"), counted(int64(s.Files), "file"))
	for _, layout := range s.Layouts {
		fmt.Fprintf(w, "  columns: %s\n", layout)
	}
	if s.Metadata != "" {
		fmt.Fprintf(w, "  metadata: %s\n", printable(s.Metadata))
	}
	if s.Spilled > 0 {
		fmt.Fprintf(w, "  scratch: %s\n", byteSize(s.Spilled))
	}
	if s.Dropped > 0 {
		fmt.Fprintf(w, "Dropped %s for a better one of the same product and list.\n", counted(s.Dropped, "row"))
	}
	if s.Unscored > 0 {
		fmt.Fprintf(w, "Stored no score or no units for %s whose rows disagree on them.\n", counted(s.Unscored, "product"))
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(w, "Warning: %s.\n", warning)
	}
	fmt.Fprintf(w, "Wrote %s in %s to %s.\n", counted(s.Products, "product"), counted(int64(s.Lists), "list"), printable(out))
}

// counted returns "1 row" or "1,041 rows".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
