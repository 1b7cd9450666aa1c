package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"
)

// reloadable are the flags that SIGHUP applies.
var reloadable = []string{
	"deadline", "max-age", "priority", "fair-by", "shed", "max-keys",
	"token-file", "tls-cert", "tls-key", "tls-client-ca", "allow-host", "upstream-token-file",
}

// hangups starts to catch SIGHUP. It comes before the listeners, so that no signal can find the process unprepared.
func hangups() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	return signals
}

// reloadUntilDone calls reload at each hangup until ctx ends.
func reloadUntilDone(ctx context.Context, hangups <-chan os.Signal, log zerolog.Logger, reload func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if err := reload(); err != nil {
			log.Error().Err(err).Msg("nothing was reloaded; the old settings stay")
		} else {
			log.Info().Msg("settings reloaded")
		}
	}
}

// reparse reads the command line, the environment and --config again into a fresh command, and runs action on the result.
func reparse(running *cli.Context, fresh *cli.Command, log zerolog.Logger, action cli.ActionFunc) error {
	fresh.Action = func(c *cli.Context) error {
		for _, flag := range c.Command.Flags {
			name := flag.Names()[0]
			if !slices.Contains(reloadable, name) && fmt.Sprint(c.Value(name)) != fmt.Sprint(running.Value(name)) {
				log.Warn().Str("setting", name).Msg("this change needs a restart")
			}
		}
		return action(c)
	}
	return newApp(fresh).RunContext(running.Context, os.Args)
}
