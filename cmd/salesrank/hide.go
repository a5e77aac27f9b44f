package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/publisher"
)

func init() { commands = append(commands, newHideCommand) }

func newHideCommand() *cobra.Command {
	var signing keyFlags
	var encoding string
	cmd := &cobra.Command{
		Use:     "hide STORE FILE",
		GroupID: groupShip,
		Short:   "Take products out of every pod's lists and badges",
		Long: `Hide makes the products in FILE the store's hidden set, in place of the last one.
Every sidecar follows within a poll. The set outlasts publishes and rollbacks; an
empty file shows everything again. A variant's id hides its parent.

FILE has one id on each line, or is a table with a product column.`,
		Example: `  salesrank hide s3://ranks/uk recalled.txt --key ranks.key`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := table.CheckEncoding(encoding); err != nil {
				return message.Usage(err)
			}
			ids, err := table.ReadIDs(args[1], encoding)
			if err != nil {
				return err
			}
			p, err := signing.publisher(args[0], publisher.Config{Logger: warnings(cmd)})
			if err != nil {
				return err
			}
			defer p.Close()
			before, err := p.Hide(cmd.Context(), ids)
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Hiding %s, in place of %s. A sidecar's /v1/status counts those that match no ranked product.\n",
					message.Count(len(ids), "id"), message.Number(before))
			}
			return err
		},
	}
	signing.register(cmd.Flags())
	registerEncoding(cmd.Flags(), &encoding)
	return cmd
}
