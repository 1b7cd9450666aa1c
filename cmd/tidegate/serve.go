package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/filesink"
)

const defaultHTTPAddr = "127.0.0.1:7070"

// runtimeAllowanceBytes is what the Go runtime and garbage may take beyond --max-memory.
const runtimeAllowanceBytes = 16 << 20

type serveSettings struct {
	gateway.Config
	sources   []string
	group     string
	addresses []string
	sinks     sinkSettings
	skyline   skylineSettings
	queries   servedQueries
	history   historySettings
}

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
		Flags:  s.flags(),
		Action: s.serve,
	}
}

func newServeSettings() *serveSettings {
	s := &serveSettings{Config: gateway.Defaults()}
	s.sinks.Deadline, s.sinks.Policy, s.sinks.Shed, s.sinks.MaxBatchBytes = s.Deadline, s.Policy, s.Shed, s.MaxBatchBytes
	s.group = "tidegate"
	s.HTTPAddr, s.TCPAddr = defaultHTTPAddr, "127.0.0.1:7071"
	s.MaxMemoryBytes = defaultMemoryBytes()
	return s
}

func (s *serveSettings) flags() []cli.Flag {
	var f flagSet
	f.list(&s.addresses, "sink", "deliver to `SINK`: "+sinkForms+" (default: stdout, unless there is a skyline or a query)")
	f.text(&s.HTTPAddr, "http", "listen for HTTP on `HOST:PORT`, or off")
	f.text(&s.TCPAddr, "tcp", "listen for records over TCP on `HOST:PORT`, or off")
	f.list(&s.sources, "source", "also take records from `URL`: nats://HOST:PORT/SUBJECT or kafka://HOST:PORT/TOPIC")
	f.text(&s.group, "group", "gateways with the same `NAME` split their sources between them")
	declareFormat(&f, &s.Format, &s.NoHeader, "by Content-Type, or json")
	s.sinks.declare(&f)
	f.duration(&s.SinkTimeout, "sink-timeout", "give a call up as unconfirmed after `TIME`, or twice the deadline if that is longer")
	f.duration(&s.ShutdownDelay, "shutdown-delay", "after SIGTERM, fail /readyz but take records for `TIME`")
	f.category = "Shedding"
	f.text((*string)(&s.Overflow), "overflow", "`WHAT` to do with the excess: shed; reject, to answer 429 and stop reading TCP; or spool, to deliver it later from --data-dir")
	f.toggle(&s.DryRun, "dry-run", "forward all that memory allows, and report what would have been shed")
	s.skyline.declareForServe(&f)
	s.queries.declare(&f)
	s.history.declare(&f)
	declareAccess(&f, &s.Access)

	f.category = "Durability"
	f.text(&s.DataDir, "data-dir", "keep a journal and checkpoints in `DIR`, so that what is acknowledged survives a crash")
	f.size(&s.MaxDiskBytes, "max-disk", "answer 503 while the journal holds `SIZE`")
	f.duration(&s.RecoveryTime, "recovery-time", "take checkpoints often enough to restart within `TIME`")

	f.category = "Ring"
	f.count(&s.RingWindow, "ring-window", "keep the last `N` processed records in the window zone")
	f.count(&s.RingStep, "ring-step", "move the window by `N` records at a time")

	f.category = "Limits"
	f.size(&s.MaxMemoryBytes, "max-memory", "cap rings, connections and requests together at `SIZE`")
	f.size(&s.MaxRecordBytes, "max-record", "count records over `SIZE` as invalid")
	f.size(&s.MaxRequestBytes, "max-request", "refuse requests over `SIZE`, after decompression")
	f.count(&s.MaxDepth, "max-depth", "count records nested deeper than `N` as invalid")
	f.count(&s.MaxConnections, "max-connections", "refuse connections beyond `N`")
	f.count(&s.MaxKeys, "max-keys", "tell at most `N` fairness keys apart at one time; further ones share as one")
	f.duration(&s.RequestTimeout, "request-timeout", "give up a request that has not arrived whole after `TIME`")
	return f.flags
}

// config checks the settings and builds the lanes. Unless live, it leaves no trace on the system.
func (s *serveSettings) config(c *cli.Context, log zerolog.Logger, live bool) (config gateway.Config, err error) {
	config = s.Config
	config.Log, config.Deadline, config.Policy = log, s.sinks.Deadline, s.sinks.Policy
	config.MaxBatchBytes, config.Gather = s.sinks.MaxBatchBytes, s.sinks.Gather
	config.HTTPAddr, config.TCPAddr = unlessOff(s.HTTPAddr), unlessOff(s.TCPAddr)
	config.TimeField, config.TimeUnit = s.skyline.TimeField, s.skyline.TimeUnit
	if config.HTTPAddr == "" && config.TCPAddr == "" && len(s.sources) == 0 {
		return config, usagef("--http and --tcp are both off and there is no --source, so no record could come in")
	}
	if config.Format, err = decode.ParseFormat(string(s.Format)); err != nil {
		return config, usagef("--format: %v", err)
	}
	s.sinks.clientBytes = clientBytes(config.MaxMemoryBytes)
	if err := cmp.Or(s.openSources(&config), s.skyline.open(c, s.sinks.client, log)); err != nil {
		return config, err
	}
	if s.skyline.link != nil {
		config.Brokers = map[string]sinks.Connected{"upstream": s.skyline.link}
	}
	if err := s.queries.open(config, s.skyline.Options, s.sinks, live); err != nil {
		return config, err
	}
	if s.skyline.processor == nil && len(s.addresses) == 0 && len(s.queries.texts) == 0 {
		s.addresses = []string{"stdout"}
	}
	if config.Lanes, err = s.sinks.lanes(c, s.addresses, log, live); err != nil {
		return config, err
	}
	if s.skyline.processor != nil {
		lane := s.sinks.Lane
		lane.Name, lane.Processor = "skyline", s.skyline.processor
		if len(config.Lanes) == 0 { // beside a sink, only the sink's shed records can be sent again
			if lane.ShedTo, err = s.sinks.openShedTo(map[string]int{}, live); err != nil {
				return config, err
			}
		}
		config.Lanes = append(config.Lanes, lane)
	}
	if err := s.addQueryLane(&config, live); err != nil {
		return config, err
	}
	return asUsage(config, config.Validate())
}

// addQueryLane adds the lane only if it has work from the start. Otherwise the first query over HTTP starts it.
func (s *serveSettings) addQueryLane(config *gateway.Config, live bool) (err error) {
	if len(s.queries.texts) == 0 && !s.history.enabled() {
		return s.history.apply(config, nil, live)
	}
	lane := config.QueryLane(s.queries.registry)
	lane.Priorities, lane.FairBy, lane.MaxAge = s.sinks.Priorities, s.sinks.FairBy, s.sinks.MaxAge
	if len(config.Lanes) == 0 {
		if lane.ShedTo, err = s.sinks.openShedTo(map[string]int{}, live); err != nil {
			return err
		}
	}
	if err := s.history.apply(config, &lane, live); err != nil {
		return err
	}
	config.Lanes = append(config.Lanes, lane)
	return nil
}

func (s *serveSettings) serve(c *cli.Context) error {
	log := newLog()
	config, err := s.config(c, log, true)
	if err != nil {
		return err
	}
	limitHeap(config.MaxMemoryBytes)
	signal.Ignore(syscall.SIGPIPE) // a closed standard output fails its own lane only
	signals := hangups()
	outlets := slices.Concat(config.Lanes, s.queries.sinks)
	for _, lane := range outlets {
		if starter, ok := lane.Processor.(interface{ Start() error }); ok {
			if err := starter.Start(); err != nil {
				return fmt.Errorf("--sink %s: %w", lane.Name, err)
			}
		}
	}
	config.Queries = s.queries.registry
	g, err := gateway.Start(config)
	if err != nil {
		return err
	}
	if s.skyline.link != nil {
		defer s.skyline.link.Forward(s.skyline.processor)()
	}
	unmapStartupCode()
	reloadUntilDone(c.Context, signals, log, func() error {
		reopenFiles(outlets, log)
		return s.reload(c, g, log)
	})
	return g.Close()
}

func reopenFiles(lanes []gateway.Lane, log zerolog.Logger) {
	for _, lane := range lanes {
		for _, processor := range []sinks.Processor{lane.Processor, lane.ShedTo} {
			if file, ok := processor.(*filesink.Sink); ok {
				if err := file.Reopen(); err != nil {
					log.Error().Err(err).Str("lane", lane.Name).Msg("the file was not reopened; writing goes on in the old one")
				}
			}
		}
	}
}

func (s *serveSettings) reload(running *cli.Context, g *gateway.Gateway, log zerolog.Logger) error {
	fresh := newServeSettings()
	return reparse(running, fresh.command(), log, func(c *cli.Context) error {
		config, err := fresh.config(c, log, false)
		if err == nil {
			err = g.Reload(config)
		}
		if err == nil && s.skyline.link != nil {
			s.skyline.link.SetToken(fresh.skyline.token)
		}
		return err
	})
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
