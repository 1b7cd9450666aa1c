// Tidegate is an ingestion gateway for streams whose rate oscillates.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/tidegate/tidegate/sinks/console"
	"github.com/urfave/cli/v2"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	unsetEmptyVariables()
	app := newApp(allCommands()...)
	if !slices.Contains(os.Args, "completion") {
		warnOfUnknownVariables(app.Commands)
	}
	err := app.RunContext(ctx, append(os.Args[:1:1], flagsFirst(&cli.Command{Subcommands: app.Commands}, os.Args[1:])...))
	if err != nil {
		fmt.Fprintln(console.Log, "tidegate:", console.Visible(err.Error()))
	}
	console.Log.Flush()
	if _, ok := errors.AsType[failure](err); ok {
		os.Exit(exitFailed)
	} else if err != nil {
		os.Exit(exitUsage)
	}
}

func allCommands() []*cli.Command {
	return []*cli.Command{
		serveCommand(), statusCommand(), tailCommand(), demoCommand(), loadgenCommand(), skylineCommand(), coordinatorCommand(), queryCommand(),
		checkCommand(), inspectCommand(),
	}
}

func newApp(commands ...*cli.Command) *cli.App {
	completion := completionCommand()
	prepare(commands, nil, withSettings)
	prepare([]*cli.Command{completion}, nil, func(*cli.Command, []string) {})
	return &cli.App{
		Name:                      "tidegate",
		Usage:                     "process each record within a deadline, or account for it",
		Version:                   version(),
		Commands:                  append(commands, completion),
		Action:                    listCommands,
		OnUsageError:              onUsageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		DisableSliceFlagSeparator: true,
		HideHelpCommand:           true,
	}
}
