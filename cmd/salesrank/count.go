package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/build/engine"
	"github.com/salesrank/salesrank/internal/disk"
)

func init() { commands = append(commands, newCountCommand) }

func newCountCommand() *cobra.Command {
	var flags rankFlags
	cmd := &cobra.Command{
		Use:     "count ORDERS... --out FILE",
		GroupID: groupMake,
		Short:   "Write the units that count, by product and hour",
		Long: `Write the units that count, for a lake or Spark: orders as rank reads them, less
duplicates, refunds and what is over the buyer cap.

FILE ends in .csv or .parquet, and has the columns product, hour, units,
original_hour and category. It holds the window's totals or, with --state, the
changes since the last count; then FILE must be new. A change to an hour that an
earlier file covered names that hour in original_hour.

It takes all the flags of rank. Those that shape only a ranking, the catalogue
among them, have no effect: variants are added up when the units are ranked.`,
		Example: `  salesrank count orders/ --out units.parquet
  salesrank count orders/ --state ledger --at 2026-12-25T21:00:00Z --out lake/2026-12-25T20.parquet`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, inputs []string) error {
			out := flags.build.out
			format := engine.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(out), ".")))
			if format != engine.CSV && format != engine.Parquet {
				return usagef("--out %s: give a name that ends in .csv or .parquet", out)
			}
			if i := slices.IndexFunc(inputs, func(input string) bool { return within(input, out) }); i >= 0 {
				return usagef("--out %s is in %s, where the next run would count it as orders; write it elsewhere", out, inputs[i])
			}
			options, err := flags.options(inputs, flags.build.at.Time)
			if err = errors.Join(err, flags.checkOut(out, inputs)); err != nil {
				return err
			}
			if info, err := os.Stat(out); err == nil && info.Size() > 0 && flags.state != "" {
				return usagef("--out %s holds an earlier count's changes, which the ledger will not write again; name a new file", out)
			}
			progress := startProgress(cmd.ErrOrStderr())
			options.Progress = progress.update
			summary, err := engine.Count(cmd.Context(), out, format, options)
			progress.stop()
			if err != nil {
				return err
			}
			printSummary(cmd.ErrOrStderr(), summary)
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s to %s.\n", counted(int64(summary.Written), "row"), printable(out))
			return nil
		},
	}
	flags.build.registerOutput(cmd)
	flags.register(cmd.Flags())
	cmd.Flag("out").Usage = "the .csv or .parquet file to write (required)"
	cmd.Flag("previous").Hidden = true
	return cmd
}

// within reports whether a file would lie in a folder, by the path as it is
// written or by where its links lead.
func within(folder, file string) bool {
	written, _ := filepath.Abs(filepath.Dir(file))
	resolved, _ := filepath.EvalSymlinks(written)
	for _, dir := range []string{written, resolved} {
		for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
			if disk.Same(dir, folder) {
				return true
			}
		}
	}
	return false
}
