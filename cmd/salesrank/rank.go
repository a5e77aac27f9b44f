package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/table"
)

func init() { commands = append(commands, newRankCommand) }

func newRankCommand() *cobra.Command {
	var flags rankFlags
	cmd := &cobra.Command{
		Use:     "rank ORDERS... --out FILE",
		GroupID: groupMake,
		Short:   "Make a rankfile from a shop's orders",
		Long: `Make a rankfile from a shop's orders.

ORDERS are files, directories, - for standard input, or kafka://HOST:PORT/TOPIC.
Rows have a product and a time; optionally a quantity, order, line, buyer, state
and category. Unpaid orders and repeated rows do not count, a refund comes off
the hour of its sale, and one buyer counts for at most --buyer-cap units of a
product a day.

The as-of time is --at, a whole hour, or else the first one after the newest
row, but not later than now. With --state a run reads only what is new.`,
		Example: `  salesrank rank orders/ --out shop.rank
  salesrank rank orders_export.csv --catalog products_export.csv --measure window --out shop.rank
  salesrank rank orders/ --state ledger --previous shop.rank --out shop.rank`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, inputs []string) error {
			b := &flags.build
			if _, err := os.Stat(b.previous); b.previous != "" && err != nil { // before the long part
				return fmt.Errorf("--previous: %w", err)
			}
			var summary *builder.Summary
			err := flags.run(cmd, func(options builder.RankOptions) error {
				if err := cmp.Or(options.Check(), table.CheckNotInput(b.out, slices.Concat(inputs, options.Catalog, []string{b.categories}))); err != nil {
					return err
				}
				return disk.Write(b.out, 0o444, func(w io.Writer) (err error) {
					summary, err = builder.Rank(cmd.Context(), w, inputs, options)
					return err
				})
			})
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.ErrOrStderr(), summary)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), summary.Version)
			return err
		},
	}
	flags.build.registerOutput(cmd)
	flags.register(cmd.Flags())
	return cmd
}
