package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// usageError is a mistake in the command line that a command's action found.
type usageError struct{ error }

// failure is any other error of an action. Errors from outside the actions are all about usage.
type failure struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// prepare gives all commands the same treatment of arguments and errors, and passes those that do work to extend.
func prepare(commands []*cli.Command, parents []string, extend func(command *cli.Command, path []string)) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
		path := append(slices.Clip(parents), command.Name)
		prepare(command.Subcommands, path, extend)
		if command.Action == nil {
			command.Action = listCommands
			continue
		}
		extend(command, path)
		action := command.Action
		command.Action = func(c *cli.Context) error {
			if err := checkArguments(c); err != nil {
				return err
			}
			err := action(c)
			if _, isUsage := errors.AsType[usageError](err); err != nil && !isUsage {
				return failure{err}
			}
			return err
		}
	}
}

// withSettings lets flags come from the environment and from a file.
func withSettings(command *cli.Command, path []string) {
	var f flagSet
	f.path(new(string), "config", "read flags from the YAML `FILE`; the command line and the environment come first")
	command.Flags, command.Before = append(command.Flags, f.flags...), loadConfig
	readEnvironment(command, path)
}

func checkArguments(c *cli.Context) error {
	if c.Args().Present() && c.Command.ArgsUsage == "" && !c.Command.SkipFlagParsing {
		return usagef("unexpected argument %q; see %s --help", withoutSecrets(c.Args().First()), c.Command.HelpName)
	}
	return nil
}

// flagsFirst moves a command's flags ahead of its arguments, where the parser stops looking for them.
func flagsFirst(command *cli.Command, args []string) []string {
	if len(args) == 0 || command.SkipFlagParsing {
		return args
	}
	if sub := command.Command(args[0]); sub != nil {
		return append([]string{args[0]}, flagsFirst(sub, args[1:])...)
	} else if command.ArgsUsage == "" {
		return args
	}
	var flags, rest []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			rest, i = append(rest, args[i+1:]...), len(args)
		case len(arg) < 2 || arg[0] != '-' || strings.Contains(strings.Split(arg, "=")[0], "\n") || strings.HasPrefix(arg, "-- "): // SQL may begin with a comment
			rest = append(rest, arg)
		case !takesValue(command, arg):
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg) // for the parser to say that its value is missing
		default:
			flags, i = append(flags, arg, args[i+1]), i+1
		}
	}
	return slices.Concat(flags, []string{"--"}, rest)
}

func listCommands(c *cli.Context) error {
	if !c.Args().Present() || c.Args().First() == "help" {
		return cli.ShowSubcommandHelp(c)
	}
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	return usagef("no command %q; there are %s", c.Args().First(), strings.Join(names, ", "))
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usagef("%v; see %s --help", err, c.Command.HelpName)
}

// withoutSecrets cuts a stray argument short where a URL's credentials or a header's value could begin.
func withoutSecrets(arg string) string {
	if before, _, found := strings.Cut(arg, ":"); found {
		return before + ":…"
	}
	return arg
}

func asUsage[T any](value T, err error) (T, error) {
	if err != nil {
		err = usageError{err}
	}
	return value, err
}
