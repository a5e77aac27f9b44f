package main

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/publisher"
)

func init() { commands = append(commands, newPublishCommand) }

func newPublishCommand() *cobra.Command {
	var flags publishFlags
	cmd := &cobra.Command{
		Use:     "publish FILE STORE",
		GroupID: groupShip,
		Short:   "Verify a rankfile and make it a store's current version",
		Long: `Publish verifies FILE, compares it with the store's newest good version, uploads
it with a patch and then moves the store's manifest. It prints the version.

STORE is a directory, which is created, s3://bucket/prefix or gs://bucket/prefix.
Credentials come from the usual variables and files.

Gates refuse, with exit code 3, another ranking's file, an as-of time that is
older or in the future, a sharp fall in products or in a large category, and a
top 100 that is mostly new.
Publishing the same file again does nothing.`,
		Example: `  salesrank publish shop.rank /srv/ranks
  salesrank publish shop.rank s3://ranks/uk --key ranks.key --activate-in 2m`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := flags.publisher(args[1], warnings(cmd))
			if err != nil {
				return err
			}
			defer p.Close()
			result, err := p.Publish(cmd.Context(), args[0], flags.options)
			if err != nil {
				return err
			}
			return printPublished(cmd, result)
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

// warnings returns a logger for a command that ends, whose lines need no time.
func warnings(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		},
	}))
}

// printPublished says what happened on standard error, and prints the version.
func printPublished(cmd *cobra.Command, r publisher.Result) error {
	w, m := cmd.ErrOrStderr(), r.Status
	if r.Unchanged {
		fmt.Fprintf(w, "The store already has %s; nothing to do.\n", r.Version)
	} else {
		fmt.Fprintf(w, "Published %s: %s", r.Version, humanize.Bytes(uint64(r.Size)))
		if r.PatchSize > 0 {
			fmt.Fprintf(w, ", and a patch of %s", humanize.Bytes(uint64(r.PatchSize)))
		}
		if r.Pruned > 0 {
			fmt.Fprintf(w, "; pruned %d", r.Pruned)
		}
		fmt.Fprintln(w, ".")
	}
	switch {
	case r.Version == m.Current:
	case r.Version == m.Next:
		fmt.Fprintf(w, "It becomes current at %s.\n", m.ActivateAt.Format(time.RFC3339))
	case m.Pinned:
		fmt.Fprintf(w, "It is not served: %s is pinned until 'salesrank rollback --release'.\n", m.Current)
	case r.Withdrawn:
		fmt.Fprintf(w, "It was rolled back, so %s stays current; --force serves it again.\n", m.Current)
	default:
		fmt.Fprintf(w, "The current version is %s; 'salesrank rollback --to' goes back.\n", m.Current)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), r.Version)
	return err
}
