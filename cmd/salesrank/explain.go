package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/build/count"
	"github.com/salesrank/salesrank/internal/build/engine"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/rankfile"
)

func init() { commands = append(commands, newExplainCommand) }

func newExplainCommand() *cobra.Command {
	var flags rankFlags
	cmd := &cobra.Command{
		Use:     "explain PRODUCT [ORDERS...]",
		GroupID: groupMake,
		Short:   "Show how a product came by its ranks",
		Long: `Show how a product came by its ranks: its units by day, what was refunded or
capped, its score, and how many more units would have taken the next place.

Give the orders and flags that rank was given. With --state the orders may be
left out: the ledger then answers as of its last run, and is not changed.`,
		Example: `  salesrank explain B0HELMET orders/ --catalog products.csv
  salesrank explain B0HELMET --state ledger --catalog products.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options(args[1:], flags.build.at.Time)
			if err != nil {
				return err
			}
			progress := startProgress(cmd.ErrOrStderr())
			options.Progress = progress.update
			e, err := engine.Explain(cmd.Context(), args[0], options)
			progress.stop()
			if err != nil {
				return err
			}
			var text strings.Builder
			printExplanation(&text, args[0], e, options.Rules)
			_, err = io.WriteString(cmd.OutOrStdout(), text.String())
			return err
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().Var(&flags.build.at, "at", "the as-of time of the ranking to explain")
	return cmd
}

func printExplanation(w io.Writer, asked string, e *engine.Explanation, rules score.Rules) {
	if asked != e.Product {
		fmt.Fprintf(w, "%s is a variant of %s, which is ranked in its place.\n", printable(asked), printable(e.Product))
	}
	fmt.Fprintf(w, "%s as of %s (%s)\n", printable(e.Product), e.AsOf.Format(time.RFC3339), rules)
	if e.Variants > 0 {
		fmt.Fprintf(w, "The figures include its %s.\n", counted(int64(e.Variants), "variant"))
	}

	if len(e.Days) > 0 {
		days := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
		row := func(name string, a count.Amounts, score float64) {
			fmt.Fprintf(days, "%s\t%s\t%s\t%s\t%s\t%s\t\n", name, humanize.Comma(a.Units+a.Retracted+a.Capped),
				humanize.Comma(a.Retracted), humanize.Comma(a.Capped), humanize.Comma(a.Units), strconv.FormatFloat(score, 'g', 7, 64))
		}
		fmt.Fprintln(days, "\nday (UTC)\tordered\trefunded\tcapped\tcounted\tscore\t")
		for _, day := range e.Days {
			row(day.Date.Format(time.DateOnly), day.Amounts, day.Score)
		}
		row("total", e.Total, e.Score)
		_ = days.Flush() // as any other write to w
	}

	fmt.Fprintln(w)
	if len(e.Places) == 0 {
		fmt.Fprintf(w, "It has no rank: %s.\n", whyUnranked(e, rules))
	}
	for _, p := range e.Places {
		badge := rankfile.Badge{Category: p.Category.ID, Name: cmp.Or(p.Category.Name, p.Category.ID), Rank: p.Rank}
		fmt.Fprintf(w, "%s (of %s)", printable(badge.String()), humanize.Comma(int64(p.Category.Size)))
		if p.Rank > 1 {
			fmt.Fprintf(w, ": %s in the last hour would have passed #%s, %s",
				counted(p.Needs, "more unit"), humanize.Comma(int64(p.Rank-1)), printable(p.Above))
		}
		fmt.Fprintln(w)
	}
}

func whyUnranked(e *engine.Explanation, rules score.Rules) string {
	switch {
	case e.Excluded:
		return "--exclude leaves it out"
	case e.Inactive:
		return "the catalogue says that it is inactive"
	case len(e.Days) == 0:
		return "no paid order since " + e.WindowStart.Format(time.DateOnly) + " has this exact id"
	case e.Total.Units > 0 && e.Total.Units < rules.MinUnits:
		return fmt.Sprintf("it has fewer units than --min-units %d", rules.MinUnits)
	}
	return "its sales were taken back"
}
