package main

import (
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
)

// runtimeAllowanceBytes is what the Go runtime and garbage may take beyond --max-memory. The program's own pages take the rest of 40 MiB.
const runtimeAllowanceBytes = 10 << 20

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
	s.logLevel.apply()
	config.Program = thisProgram()
	if config.Listeners, err = useActivatedSockets(portsOf(&config)...); err != nil {
		return err
	}
	limitHeap(config.MaxMemoryBytes)
	signal.Ignore(syscall.SIGPIPE) // a closed standard output fails its own lane only
	signals := hangups()
	if err := startProcessors(config); err != nil {
		return err
	}
	r := &reloader{running: c, link: s.skyline.link, log: log, denials: make(chan struct{}, 1)}
	config.Denied = r.denied
	g, err := gateway.Start(config)
	if _, refused := errors.AsType[gateway.DataDirError](err); refused {
		return usageError{err}
	} else if err != nil {
		return err
	}
	if s.skyline.link != nil {
		defer s.skyline.link.Forward(s.skyline.processor)()
	}
	r.gateway = g
	go r.followDenials()
	reloadUntilDone(c.Context, signals, log, config.Program, given, func() (description, error) {
		reopenFiles(config)
		return r.reload()
	})
	return g.Close()
}

func portsOf(config *gateway.Config) []port {
	ports := []port{{name: "http", addr: &config.HTTPAddr}}
	for _, stream := range config.Streams {
		name := strings.TrimSuffix("tcp-"+stream.Name, "-"+gateway.DefaultStream)
		for i := range stream.TCPAddrs {
			ports = append(ports, port{name, &stream.TCPAddrs[i], stream.AnonymousAddrs})
		}
	}
	return ports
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

func limitHeap(maxMemoryBytes int) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(maxMemoryBytes) + runtimeAllowanceBytes)
	}
}
