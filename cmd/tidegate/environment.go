package main

import (
	"os"
	"regexp"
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

const variablePrefix = "TIDEGATE_"

// notSettings are what Kubernetes and Docker set for a service named tidegate, and the variables of the tests.
var notSettings = regexp.MustCompile(`^TIDEGATE_((\w+_)?(SERVICE_(HOST|PORT)|PORT($|_\d))|TEST_)`)

// unsetEmptyVariables keeps TIDEGATE_TOKEN_FILE=${UNSET} from beating the file.
func unsetEmptyVariables() {
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, variablePrefix) && strings.TrimSpace(value) == "" {
			_ = os.Unsetenv(name) // the name is valid, since it was set
		}
	}
}

func warnOfUnknownVariables(commands []*cli.Command) {
	known := variablesOf(commands)
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(strings.ToUpper(name), variablePrefix) && !slices.Contains(known, name) && !notSettings.MatchString(name) {
			log := newLog()
			log.Warn().Str("variable", name).Str("nearest", nearest(strings.ToUpper(name), known, strings.Clone)).Msg("this environment variable names no flag")
		}
	}
}

func variablesOf(commands []*cli.Command) (names []string) {
	for _, command := range commands {
		for _, flag := range command.Flags {
			if documented, ok := flag.(cli.DocGenerationFlag); ok {
				names = append(names, documented.GetEnvVars()...)
			}
		}
		names = append(names, variablesOf(command.Subcommands)...)
	}
	return names
}
