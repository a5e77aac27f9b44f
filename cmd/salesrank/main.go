// Command salesrank builds, publishes, serves and reads rankfiles.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // for an image that has no certificates

	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/publisher"
)

// Exit codes other than success.
const (
	exitFailure = 1
	exitUsage   = 2
	exitRefused = 3 // by a publish gate
)

// Help groups, for a command's GroupID.
const (
	groupMake = "make"
	groupShip = "ship"
	groupRead = "read"
)

// release is set by the linker in a release archive.
var release string

// commands holds a constructor for each subcommand, added by its file's init.
var commands []func() *cobra.Command

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(execute(ctx))
}

func execute(ctx context.Context) int {
	root := newRoot()
	started := false // until then, every error is one of usage
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(flagsFromEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code := exitFailure
	if _, usage := errors.AsType[message.UsageError](err); usage || !started {
		code = exitUsage
	} else if _, refused := errors.AsType[*publisher.Refusal](err); refused {
		code = exitRefused
	}
	for line := range strings.SplitSeq("salesrank: "+err.Error(), "\n") { // it may hold a file's name
		fmt.Fprintln(os.Stderr, message.Printable(strings.ReplaceAll(line, "\t", "  ")))
	}
	if code == exitUsage {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	return code
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "salesrank",
		Short: "Exact best-seller ranks for every product, in every category",
		Long: `salesrank turns a shop's orders, or its sorted lists, into one rankfile an hour,
ships it to every web pod and answers "#12 in Sports Equipment" from memory.

A flag can also be set in the environment: --max-age is SALESRANK_MAX_AGE.`,
		Example: `  salesrank demo
  salesrank rank orders/ --catalog products.csv --out shop.rank
  salesrank get shop.rank B0HELMET`,
		Version:       programVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupMake, Title: "Make a ranking:"},
		&cobra.Group{ID: groupShip, Title: "Ship it:"},
		&cobra.Group{ID: groupRead, Title: "Read it:"},
	)
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	showUsageOnWrongArguments(root)
	return root
}

// showUsageOnWrongArguments names the arguments that a command wants, where
// cobra would only count them.
func showUsageOnWrongArguments(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				if check(cmd, args) != nil {
					return fmt.Errorf("got the arguments %q; usage: %s", args, cmd.UseLine())
				}
				return nil
			}
		}
		showUsageOnWrongArguments(cmd)
	}
}

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
