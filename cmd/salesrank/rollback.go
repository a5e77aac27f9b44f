package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/publisher"
)

func init() { commands = append(commands, newRollbackCommand) }

func newRollbackCommand() *cobra.Command {
	var (
		signing keyFlags
		to      string
		release bool
	)
	cmd := &cobra.Command{
		Use:     "rollback STORE",
		GroupID: groupShip,
		Short:   "Serve an earlier version, and pin it",
		Long: `Rollback serves the good version before the current one, or cancels a pending
activation. It withdraws the later versions, and prints the one now served.

That version is pinned: hours published meanwhile are stored, and gated against
it, but not served. --release lifts the pin and serves the newest of those hours.
With --to as well, it serves that version and leaves no pin.`,
		Example: `  salesrank rollback s3://ranks/uk
  salesrank rollback s3://ranks/uk --to 20261225T210000Z-1a2b3c4d
  salesrank rollback s3://ranks/uk --release`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := signing.publisher(args[0], publisher.Config{Logger: warnings(cmd)})
			if err != nil {
				return err
			}
			defer p.Close()
			var m publisher.Status
			if release && to == "" {
				m, err = p.Release(cmd.Context())
			} else {
				m, err = p.Rollback(cmd.Context(), to, !release)
			}
			if err != nil {
				return err
			}
			if m.Pinned {
				fmt.Fprintf(cmd.ErrOrStderr(), "Serving %s, pinned until 'salesrank rollback --release'.\n", m.Current)
			} else {
				fmt.Fprintf(cmd.ErrOrStderr(), "Serving %s, with no pin: the next publish replaces it.\n", m.Current)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), m.Current)
			return err
		},
	}
	signing.register(cmd.Flags())
	cmd.Flags().StringVar(&to, "to", "", "the `version` to serve (default: the good one before the current)")
	cmd.Flags().BoolVar(&release, "release", false, "lift the pin")
	return cmd
}
