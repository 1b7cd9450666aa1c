package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks"
)

func checkCommand() *cli.Command {
	settings, connects := newServeSettings(), false
	settings.flags.category = ""
	settings.flags.toggle(&connects, "connect", "also reach each sink and source, and write nothing")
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
			for _, table := range config.Queries.Tables {
				if _, err := queries.ReadTable(table.Path, config.Queries.Options.Engine.MaxQueryBytes, func(text string) { tell("%s", text) }); err != nil {
					return fmt.Errorf("--table %s: %w", table.Name, err)
				}
			}
			fmt.Printf("The settings are valid. Lanes: %d.\n", config.LaneCount())
			if connects {
				return checkServers(c.Context, config)
			}
			return nil
		},
	}
}

const checkTimeout = 10 * time.Second

// checkServers tries all at once, and reports on each in order.
func checkServers(ctx context.Context, config gateway.Config) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var names []string
	var outcomes []chan error
	try := func(name string, server sinks.Checker) {
		outcome := make(chan error, 1)
		names, outcomes = append(names, name), append(outcomes, outcome)
		go func() { outcome <- server.Check(ctx) }()
	}
	tried := map[sinks.Checker]bool{} // lanes may share an outlet
	for name, processor := range processors(config) {
		if server, ok := processor.(sinks.Checker); ok && !tried[server] {
			tried[server] = true
			try("sink "+name, server)
		}
	}
	for _, named := range config.Sources {
		if server, ok := named.Source.(sinks.Checker); ok {
			try("source "+named.Name, server)
		}
	}
	var failures []error
	for i, name := range names {
		switch err := <-outcomes[i]; {
		case err == nil:
			fmt.Printf("%s: reached\n", name)
		case errors.Is(err, context.DeadlineExceeded):
			failures = append(failures, fmt.Errorf("%s: no answer within %v; check the address", name, checkTimeout))
		default:
			failures = append(failures, fmt.Errorf("%s: %w%s", name, err, answerIn(err)))
		}
	}
	return errors.Join(failures...)
}

func answerIn(err error) string {
	if quoted, ok := errors.AsType[*sinks.Quoted](err); ok {
		return fmt.Sprintf(" (%.300s)", quoted.Answer)
	}
	return ""
}
