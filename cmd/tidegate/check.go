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
		Flags:       settings.flags.flags,
		Action: func(c *cli.Context) error {
			config, _, err := settings.load(c, newLog())
			if err != nil {
				return err
			}
			fmt.Printf("The settings are valid. Lanes: %d.\n", config.LaneCount())
			return nil
		},
	}
}
