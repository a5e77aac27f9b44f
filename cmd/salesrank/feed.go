package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/feed"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/rankfile"
)

func init() { commands = append(commands, newFeedCommand) }

type feedFlags struct {
	options     feed.Options
	since, only string
}

func newFeedCommand() *cobra.Command {
	var f feedFlags
	cmd := &cobra.Command{
		Use:     "feed SOURCE",
		GroupID: groupRead,
		Short:   "Write sort values for a search engine",
		Long: `Feed writes a line for each ranked product, with a sort value: the higher, the
better its rank. Values compare across hours and days, and change only when a
product's sales do. So with --since, the version that was last fed, it writes
only the few that changed, and those that left with "ranked": false.

opensearch is for POST /INDEX/_bulk, and meilisearch for PUT /indexes/INDEX/documents.
Meilisearch creates any product that it lacks, so give it --only.`,
		Example: `  salesrank feed shop.rank
  salesrank feed new.rank --since last.rank --format opensearch
  salesrank feed shop.rank --format meilisearch --only indexed.txt`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", "write only what changed since this `rankfile`")
	flags.StringVar(&f.options.Format, "format", "jsonl", "jsonl, opensearch or meilisearch")
	flags.StringVar(&f.only, "only", "", "write only the products in this `file`, such as those in the index")
	flags.StringVar(&f.options.Key, "key", "", "the `name` of the id's field (default: product, or id for meilisearch)")
	flags.StringVar(&f.options.Field, "field", "sort", "the `name` of the sort value's field")
	return cmd
}

func (f *feedFlags) run(cmd *cobra.Command, source string) error {
	o := f.options
	o.Key = cmp.Or(o.Key, map[string]string{"meilisearch": "id"}[o.Format], "product")
	if err := o.Check(); err != nil {
		return err
	}
	if f.only != "" {
		ids, err := table.ReadIDs(f.only, "")
		if err != nil {
			return fmt.Errorf("--only: %w", err)
		}
		o.Only = make(map[string]bool, len(ids))
		for _, id := range ids {
			o.Only[id] = true
		}
	} else if o.Format == "meilisearch" {
		fmt.Fprintln(cmd.ErrOrStderr(), "salesrank: warning: Meilisearch creates a document for each id that it lacks; --only names those that it has")
	}
	var counts feed.Counts
	err := readOptional(f.since, func(since *rankfile.File) error {
		return readSource(source, func(file *rankfile.File) (err error) {
			o.Since = since
			counts, err = feed.Write(cmd.Context(), cmd.OutOrStdout(), file, o)
			return err
		})
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s, of which %s left the ranking; it has %s.\n",
		message.Count(counts.Written, "product"), message.Number(counts.Left), message.Number(counts.Ranked))
	if counts.Unfit > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Left out %s that %s cannot have as a key.\n", message.Count(counts.Unfit, "id"), o.Format)
	}
	return nil
}
