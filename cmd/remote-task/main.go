// Command remote-task runs LLM agent sessions for remote clients, on an event log in SQLite or PostgreSQL.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/remotetask/remote-task/cmd/remote-task/internal/show"
)

// errFinding ends a command that has already printed what it found, with exit code 1.
var errFinding = errors.New("the command has reported a finding")

// misuse is an error in how a command was called.
type misuse struct{ error }

// usageError returns an error that ends a command with exit code 2.
func usageError(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:])
	stop()
	os.Exit(code)
}

// run returns the exit code: 0 for success, 1 for a failure or a finding, 2 for wrong usage.
func run(ctx context.Context, args []string) int {
	began := false
	root := &cobra.Command{
		Use:           "remote-task",
		Short:         "Durable LLM agent sessions over REST",
		Example:       "  remote-task serve --demo",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			began = err == nil
			return err
		},
	}
	root.AddCommand(serveCommand())
	root.AddCommand(remoteCommands()...)
	root.AddCommand(sqlCommand())
	root.AddCommand(replayCommand(), rerunCommand(), verifyCommand(), rebuildCommand())
	root.AddCommand(exportCommand(), importCommand(), backupCommand(), pruneCommand(), migrateCommand())
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFinding):
		return 1
	case began && !errors.As(err, new(misuse)):
		fmt.Fprintln(os.Stderr, "remote-task:", show.Safe(err.Error()))
		return 1
	}
	fmt.Fprintf(os.Stderr, "remote-task: %v\nSee: %s --help\n", show.Safe(err.Error()), cmd.CommandPath())
	return 2
}
