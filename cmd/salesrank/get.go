package main

import (
	"bufio"
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/message"
)

func init() { commands = append(commands, newGetCommand) }

func newGetCommand() *cobra.Command {
	var asJSON, live bool
	cmd := &cobra.Command{
		Use:     "get SOURCE PRODUCT...",
		GroupID: groupRead,
		Short:   "Print products' badges",
		Long: `Get prints one badge on each line: overall first, then the best rank first. With
several products, each line starts with the product and a tab. A product with
no rank is noted on standard error, and is no failure.

SOURCE is a rankfile or a directory of versions.`,
		Example: `  salesrank get shop.rank B0HELMET
  salesrank get /var/lib/salesrank B0HELMET B0GLOVES --json`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, snapshot, err := openClient(args[0], live)
			if err != nil {
				return err
			}
			defer c.Close()
			products := args[1:]
			if asJSON {
				return printRoute(cmd, c, "/v1/badges", url.Values{"product": products, "live": {strconv.FormatBool(live)}})
			}
			batch, err := snapshot.BatchBadges(nil, products)
			if err != nil {
				return err
			}
			unranked := "has no rank"
			if c.Status().Hidden > 0 {
				unranked += ", or is hidden"
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for i, badges := range batch {
				if len(badges) == 0 {
					fmt.Fprintf(cmd.ErrOrStderr(), "%q %s\n", products[i], unranked)
				}
				for _, badge := range badges {
					if len(products) > 1 {
						fmt.Fprintf(out, "%s\t", message.Printable(products[i]))
					}
					fmt.Fprintln(out, message.Printable(badge.String()))
				}
			}
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print what /v1/badges returns")
	registerLive(cmd, &live)
	return cmd
}
