package main

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

func checkCommand() *cli.Command {
	settings := newServeSettings()
	return &cli.Command{
		Name:        "check",
		Usage:       "validate the flags and configuration of serve, and start nothing",
		Description: "Example:\n  tidegate check --config tidegate.yaml",
		Flags:       settings.flags(),
		Action: func(c *cli.Context) error {
			config, err := settings.config(c, newLog(), false)
			if err != nil {
				return err
			}
			fmt.Printf("The settings are valid. Lanes: %d.\n", len(config.Lanes))
			return nil
		},
	}
}
