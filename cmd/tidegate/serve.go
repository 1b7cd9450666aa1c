package main

import (
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
)

// runtimeAllowanceBytes is what the Go runtime and garbage may take beyond --max-memory.
const runtimeAllowanceBytes = 16 << 20

func serveCommand() *cli.Command { return newServeSettings().command() }

func (s *serveSettings) command() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run the gateway",
		Description: `Takes JSON records over HTTP and TCP, and hands each to every sink within the
deadline or counts it as shed.

Examples:
  tidegate serve --sink http://127.0.0.1:9000/job --deadline 500ms
  tidegate serve --sink file:events.ndjson --sink mean:latency_ms --ring-step 100
  tidegate serve --skyline 'price min, rating max' --window 60s
  tidegate serve --query 'rate=SELECT count(*) AS n FROM events [RANGE 10s]' --query-sink rate=stdout
  curl --data '{"level":"info"}' http://127.0.0.1:7070/v1/ingest`,
		Flags:  s.flags.flags,
		Action: s.serve,
	}
}

// load reads and validates the settings.
func (s *serveSettings) load(c *cli.Context, log zerolog.Logger) (gateway.Config, description, error) {
	given, err := s.read(c)
	if err != nil {
		return gateway.Config{}, nil, err
	}
	config, err := s.config(log)
	return config, given, err
}

func (s *serveSettings) serve(c *cli.Context) error {
	log := newLog()
	config, given, err := s.load(c, log)
	if err != nil {
		return err
	}
	limitHeap(config.MaxMemoryBytes)
	signal.Ignore(syscall.SIGPIPE) // a closed standard output fails its own lane only
	signals := hangups()
	if err := startProcessors(config); err != nil {
		return err
	}
	g, err := gateway.Start(config)
	if err != nil {
		return err
	}
	if s.skyline.link != nil {
		defer s.skyline.link.Forward(s.skyline.processor)()
	}
	reloadUntilDone(c.Context, signals, log, given, func() (description, error) {
		reopenFiles(config)
		return s.reload(c, g, log)
	})
	return g.Close()
}

func reopenFiles(config gateway.Config) {
	for name, processor := range processors(config) {
		if file, ok := processor.(*fileSink); ok {
			if err := file.Reopen(); err != nil {
				config.Log.Error().Err(err).Str("lane", name).Msg("the file was not reopened; writing goes on in the old one")
			}
		}
	}
}

func (s *serveSettings) reload(running *cli.Context, g *gateway.Gateway, log zerolog.Logger) (given description, err error) {
	fresh := newServeSettings()
	var config gateway.Config
	err = reparse(running, fresh.command(), func(c *cli.Context) (err error) {
		config, given, err = fresh.load(c, log)
		return err
	})
	if err == nil {
		err = g.Reload(config)
	}
	if err == nil && s.skyline.link != nil {
		s.skyline.link.SetToken(fresh.skyline.token)
	}
	return given, err
}

func limitHeap(maxMemoryBytes int) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(maxMemoryBytes) + runtimeAllowanceBytes)
	}
}
