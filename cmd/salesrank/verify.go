package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

func init() { commands = append(commands, newVerifyCommand) }

func newVerifyCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "verify SOURCE",
		GroupID: groupRead,
		Short:   "Prove that a rankfile is sound",
		Long: `Check a rankfile's checksums, its content hash, and that every badge agrees with
its list. For a directory, check the current version and the next, and fail on
any fault that a client would pass over, such as a damaged newer file.`,
		Example: `  salesrank verify shop.rank
  salesrank verify /var/lib/salesrank --all`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			done := make(chan error, 1)
			go func() { done <- verifySource(cmd.OutOrStdout(), args[0], all) }()
			select {
			case err := <-done:
				return err
			case <-cmd.Context().Done():
				return context.Cause(cmd.Context())
			}
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "check a directory's older versions too")
	return cmd
}

func verifySource(out io.Writer, path string, all bool) error {
	dir, err := loader.Open(path, loader.Options{KeepOpen: 1})
	if err != nil {
		return err
	}
	defer dir.Close()
	state := dir.State()
	if state.Current == nil {
		return checkSource(path, false, state.Err)
	}
	verify := func(m *loader.Mapping) error {
		if err := m.Read((*rankfile.File).Verify); err != nil {
			return fmt.Errorf("%s, version %s: %w", path, m.Version(), err)
		}
		_, err := fmt.Fprintf(out, "%s: ok\n", m.Version())
		return err
	}
	faults := []error{state.Err, verify(state.Current)}
	if state.Next != nil {
		faults = append(faults, verify(state.Next))
	}
	if all {
		for _, older := range state.Older {
			m, err := dir.Older(older.Name)
			if err == nil {
				err = verify(m)
			}
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}
