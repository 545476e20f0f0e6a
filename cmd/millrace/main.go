// Millrace moves data between Kafka and other systems, with Kafka Connect's REST
// API, configs and offsets.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "millrace:", err)
		os.Exit(exitCode(err))
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "millrace",
		Short:         "Kafka Connect's REST API, configs and offsets in one binary",
		Version:       readBuild().version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(os.Stdout)
	root.AddCommand(newServeCommand(), newDevCommand(), newJobCommand(), newMigrateCommand())
	return root
}

// connectorFileError is a connector file that cannot be read or run.
type connectorFileError struct{ error }

// exitCode follows connect-standalone.sh.
func exitCode(err error) int {
	if _, ok := errors.AsType[connectorFileError](err); ok {
		return 3
	}
	return 1
}
