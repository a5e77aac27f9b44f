package main

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/export"
	"github.com/salesrank/salesrank/internal/message"
)

func init() { commands = append(commands, newExportCommand) }

func newExportCommand() *cobra.Command {
	var options export.Options
	var out string
	var live bool
	cmd := &cobra.Command{
		Use:     "export SOURCE",
		GroupID: groupRead,
		Short:   "Write the lists as CSV or as a workbook",
		Long: `Write the lists of a rankfile, or of a directory's current version, to standard
output as CSV: category,rank,product,score,units,previous. A figure that the file
lacks is left empty, and a directory's hidden products are left out.

Ids are written exactly, for programs to read. For Excel, give --out a name that
ends in .xlsx: a workbook shows every id and name as it is, and runs none.

Where Excel must have CSV, use --spreadsheet. It adds a byte order mark, and a
visible apostrophe before any text that Excel would run as a formula or turn into
a number or date, such as =A1, 007 or MAR1. Either way a sheet takes 1,048,575 rows.`,
		Example: `  salesrank export shop.rank > ranks.csv
  salesrank export /var/lib/salesrank --top 100 --names --out best.xlsx`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Top < 0 {
				return message.Usagef("--top %d: give a number of rows, or 0 for all", options.Top)
			}
			write := export.Write
			switch ext := strings.ToLower(filepath.Ext(out)); {
			case ext == ".xlsx":
				write = export.WriteWorkbook
			case out != "" && ext != ".csv":
				return message.Usagef("--out %s: give a name that ends in .csv or .xlsx", out)
			}
			snapshot, err := openSource(args[0], live)
			if err != nil {
				return err
			}
			if out == "" {
				return write(cmd.Context(), cmd.OutOrStdout(), snapshot, options)
			}
			return disk.Write(out, 0o644, func(w io.Writer) error { return write(cmd.Context(), w, snapshot, options) })
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Categories, "category", nil, "write only the list with this `ID` (repeatable)")
	flags.IntVar(&options.Top, "top", 0, "write only the first `N` rows of each list")
	flags.BoolVar(&options.Names, "names", false, "add the columns category_name and title")
	flags.BoolVar(&options.Spreadsheet, "spreadsheet", false, "write CSV for Excel, not for a program")
	flags.StringVar(&out, "out", "", "write to this .csv or .xlsx `file`, not to standard output")
	registerLive(cmd, &live)
	return cmd
}
