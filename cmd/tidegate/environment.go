package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// readEnvironment lets each flag of a command come from a variable. Those of serve, which check shares,
// are TIDEGATE_<FLAG>. Any other command has its own, such as TIDEGATE_LOADGEN_SEND_<FLAG>.
func readEnvironment(command *cli.Command, path []string) {
	if path[0] == "serve" || path[0] == "check" {
		path = nil
	}
	for _, flag := range command.Flags {
		words := slices.Concat([]string{"tidegate"}, path, flag.Names()[:1])
		variable := []string{strings.ToUpper(strings.ReplaceAll(strings.Join(words, "_"), "-", "_"))}
		switch flag := flag.(type) {
		case *cli.StringFlag:
			flag.EnvVars = variable
		case *cli.StringSliceFlag:
			flag.EnvVars = variable
		case *cli.BoolFlag:
			flag.EnvVars = variable
		case *cli.GenericFlag:
			flag.EnvVars = variable
		}
	}
}
