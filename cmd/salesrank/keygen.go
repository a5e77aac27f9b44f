package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/keys"
)

func init() { commands = append(commands, newKeygenCommand) }

func newKeygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen [NAME]",
		GroupID: groupShip,
		Short:   "Make a pair of keys for signing a store",
		Long: `Keygen writes an Ed25519 pair: NAME.key, the publisher's secret, and NAME.pub,
for sidecars. NAME defaults to salesrank. It never replaces a file.`,
		Example: `  salesrank keygen ranks
  salesrank publish shop.rank s3://ranks/uk --key ranks.key
  salesrank serve s3://ranks/uk --dir /var/lib/salesrank --public-key ranks.pub`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := "salesrank"
			if len(args) > 0 {
				name = strings.TrimSuffix(args[0], ".key")
			}
			if err := keys.Generate(name+".key", name+".pub"); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s.key, for 'publish --key', and %[1]s.pub, for 'serve --public-key'.\n", name)
			return nil
		},
	}
}
