package main

import (
	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/export"
)

func init() { commands = append(commands, newExportCommand) }

func newExportCommand() *cobra.Command {
	var options export.Options
	cmd := &cobra.Command{
		Use:     "export SOURCE",
		GroupID: groupRead,
		Short:   "Write the lists as CSV",
		Long: `Write the lists of a rankfile, or of a directory's current version, to standard
output as CSV: category,rank,product,score,units,previous. A figure that the file
lacks is left empty, and a directory's hidden products are left out.

Ids are written exactly, for programs to read. For Excel use --spreadsheet: it
adds a byte order mark, and an apostrophe before any text that Excel would run
as a formula or turn into a number or date, such as =A1, 007 or MAR1.`,
		Example: `  salesrank export shop.rank > ranks.csv
  salesrank export /var/lib/salesrank --top 100 --names --spreadsheet > best.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Top < 0 {
				return usagef("--top %d: give a number of rows, or 0 for all", options.Top)
			}
			snapshot, err := openSource(args[0])
			if err != nil {
				return err
			}
			return export.Write(cmd.Context(), cmd.OutOrStdout(), snapshot, options)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Categories, "category", nil, "write only the list with this `ID` (repeatable)")
	flags.IntVar(&options.Top, "top", 0, "write only the first `N` rows of each list")
	flags.BoolVar(&options.Names, "names", false, "add the columns category_name and title")
	flags.BoolVar(&options.Spreadsheet, "spreadsheet", false, "write for Excel, not for a program")
	return cmd
}
