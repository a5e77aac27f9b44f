package main

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/salesrank/salesrank/internal/contract"
)

// A flag that help does not show is promised too, and so is the kind of its value.
func TestCommandsAndFlagsAreAsPromised(t *testing.T) {
	var names []string
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		names = append(names, cmd.CommandPath())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			names = append(names, cmd.CommandPath()+" --"+f.Name+" "+f.Value.Type())
			if f.Shorthand != "" {
				names = append(names, cmd.CommandPath()+" -"+f.Shorthand+" = --"+f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot())
	if err := contract.Hold("../../api/flags.txt", names); err != nil {
		t.Error(err)
	}
}
