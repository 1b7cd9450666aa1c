package main

import (
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
)

// runtimeAllowanceBytes is what the Go runtime and garbage may take beyond --max-memory.
const runtimeAllowanceBytes = 16 << 20

type serveSettings struct {
	gateway.Config
	sinks   sinkSettings
	skyline skylineSettings
}

func serveCommand() *cli.Command {
	settings := newServeSettings()
	return &cli.Command{
		Name:  "serve",
		Usage: "run the gateway",
		Description: `Takes JSON records over HTTP and TCP, and hands each to every sink within the
deadline or counts it as shed.

Examples:
  tidegate serve --sink http://127.0.0.1:9000/job --deadline 500ms
  tidegate serve --sink file:events.ndjson --sink mean:latency_ms --ring-step 100
  tidegate serve --skyline 'price min, rating max' --window 60s
  curl --data '{"level":"info"}' http://127.0.0.1:7070/v1/ingest`,
		Flags:  settings.flags(),
		Action: settings.serve,
	}
}

func newServeSettings() *serveSettings {
	s := &serveSettings{Config: gateway.Defaults()}
	s.HTTPAddr, s.TCPAddr = "127.0.0.1:7070", "127.0.0.1:7071"
	s.MaxMemoryBytes = defaultMemoryBytes()
	return s
}

func (s *serveSettings) flags() []cli.Flag {
	var f flagSet
	f.duration(&s.Deadline, "deadline", "each record is processed within `T` of its arrival, or shed")
	f.list(&s.sinks.specs, "sink", "deliver to `SINK`: "+sinkForms+" (default: stdout, unless there is a skyline)")
	f.text(&s.HTTPAddr, "http", "listen for HTTP on `HOST:PORT`, or off")
	f.text(&s.TCPAddr, "tcp", "listen for records over TCP on `HOST:PORT`, or off")

	f.category = "Delivery"
	f.list(&s.sinks.headers, "sink-header", "add `'NAME: VALUE'` to the requests of HTTP sinks")
	f.count(&s.MaxInFlight, "max-in-flight", "make at most `N` calls at once to a remote job; 1 keeps records in order (default: found by measurement)")
	f.duration(&s.SinkTimeout, "sink-timeout", "give a call up as unconfirmed after `TIME`, or twice the deadline if that is longer")
	f.duration(&s.ShutdownDelay, "shutdown-delay", "after SIGTERM, fail /readyz but take records for `TIME`")

	s.skyline.declareForServe(&f)

	f.category = "Ring"
	f.text((*string)(&s.Policy), "policy", "`NAME` of the rate control: adaptive, or paper for RCSW as published")
	f.count(&s.RingWindow, "ring-window", "keep the last `N` processed records in the window zone")
	f.count(&s.RingStep, "ring-step", "move the window by `N` records at a time")

	f.category = "Limits"
	f.size(&s.MaxMemoryBytes, "max-memory", "cap rings, connections and requests together at `SIZE`")
	f.size(&s.MaxRecordBytes, "max-record", "count records over `SIZE` as invalid")
	f.size(&s.MaxRequestBytes, "max-request", "refuse requests over `SIZE`, after decompression")
	f.count(&s.MaxDepth, "max-depth", "count records nested deeper than `N` as invalid")
	f.count(&s.MaxConnections, "max-connections", "refuse connections beyond `N`")
	f.duration(&s.RequestTimeout, "request-timeout", "give up a request that has not arrived whole after `TIME`")
	return f.flags
}

func (s *serveSettings) serve(c *cli.Context) (err error) {
	config := s.Config
	config.Log = newLog()
	config.HTTPAddr, config.TCPAddr = unlessOff(s.HTTPAddr), unlessOff(s.TCPAddr)
	if config.HTTPAddr == "" && config.TCPAddr == "" {
		return usagef("--http and --tcp are both off, so no record could come in")
	}
	sky, err := s.skyline.open(c, config.Log)
	if err != nil {
		return err
	}
	if sky == nil && len(s.sinks.specs) == 0 {
		s.sinks.specs = []string{"stdout"}
	}
	if config.Lanes, err = s.sinks.open(); err != nil {
		return err
	}
	if sky != nil {
		config.Lanes = append(config.Lanes, gateway.Lane{Name: "skyline", Processor: sky})
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}

	limitHeap(config.MaxMemoryBytes)
	signal.Ignore(syscall.SIGPIPE) // a closed standard output fails its own lane only
	g, err := gateway.Start(config)
	if err != nil {
		return err
	}
	if s.skyline.link != nil {
		defer s.skyline.link.Forward(sky)()
	}
	<-c.Done()
	return g.Close()
}

func limitHeap(maxMemoryBytes int) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(maxMemoryBytes) + runtimeAllowanceBytes)
	}
}

func defaultMemoryBytes() int {
	bytes := gateway.Defaults().MaxMemoryBytes
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		return int(min(uint64(bytes), limit/2))
	}
	return bytes
}

func unlessOff(addr string) string {
	if addr == "off" {
		return ""
	}
	return addr
}
