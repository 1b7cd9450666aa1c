package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

//go:embed completions/*
var completionScripts embed.FS

// completionCommand stands in for cli's own completion, which appends a flag to the line
// being typed and runs it: after "--", that would start the command.
func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print a script that completes commands and flags in a shell",
		Description: "Example:\n  source <(tidegate completion bash)",
		Subcommands: []*cli.Command{
			scriptCommand("bash", "tidegate.bash", "source <(tidegate completion bash)"),
			scriptCommand("zsh", "_tidegate", "source <(tidegate completion zsh)"),
			scriptCommand("fish", "tidegate.fish", "tidegate completion fish | source"),
			scriptCommand("powershell", "tidegate.ps1", "tidegate completion powershell | Out-String | Invoke-Expression"),
			{Name: "suggest", Hidden: true, SkipFlagParsing: true, HideHelp: true, Action: printSuggestions},
		},
	}
}

func scriptCommand(shell, file, load string) *cli.Command {
	return &cli.Command{
		Name:  shell,
		Usage: "load it with: " + load,
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completions/" + file)
			if err == nil {
				_, err = c.App.Writer.Write(script)
			}
			return err
		},
	}
}

// printSuggestions answers the scripts. Its first argument is the word at the cursor, behind
// a colon since some shells drop an empty argument; the rest are the words before it.
func printSuggestions(c *cli.Context) error {
	current := strings.TrimPrefix(c.Args().First(), ":")
	root := &cli.Command{Subcommands: c.App.Commands, Flags: c.App.Flags}
	for _, s := range suggestions(root, c.Args().Tail(), current) {
		if strings.HasPrefix(s.word, current) {
			fmt.Fprintf(c.App.Writer, "%s\t%s\n", s.word, strings.ReplaceAll(s.meaning, "`", ""))
		}
	}
	return nil
}

type suggestion struct{ word, meaning string }

// suggestions gives none where a value or a file goes, and the shell then offers file names.
func suggestions(command *cli.Command, before []string, current string) (found []suggestion) {
	for len(before) > 0 && len(command.Subcommands) > 0 {
		if command, before = command.Command(before[0]), before[1:]; command == nil {
			return nil
		}
	}
	wantsFlag := strings.HasPrefix(current, "-")
	switch {
	case slices.Contains(before, "--"), len(before) > 0 && takesValue(command, before[len(before)-1]):
	case len(command.Subcommands) > 0 && !wantsFlag:
		for _, sub := range command.VisibleCommands() {
			found = append(found, suggestion{sub.Name, sub.Usage})
		}
	case wantsFlag || command.ArgsUsage == "":
		for _, flag := range command.Flags {
			if documented, ok := flag.(cli.DocGenerationFlag); ok && flag != cli.HelpFlag {
				found = append(found, suggestion{"--" + flag.Names()[0], documented.GetUsage()})
			}
		}
		found = append(found, suggestion{"--help", "show help"}) // cli adds it only to a command that runs
	}
	return found
}

func takesValue(command *cli.Command, word string) bool {
	return strings.HasPrefix(word, "-") && slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && flag.Names()[0] == strings.TrimLeft(word, "-")
	})
}
