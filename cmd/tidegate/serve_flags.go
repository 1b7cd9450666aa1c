package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/sinks/execsink"
)

const defaultHTTPAddr, defaultTCPAddr = "127.0.0.1:7070", "127.0.0.1:7071"

// serveSettings are the settings of serve and check, as flags, the environment and the file give them.
type serveSettings struct {
	gateway.Config
	flags     flagSet
	listeners []string
	datagrams []string
	anonymous []string
	lateTo    string
	names     []string
	streams   []streamSettings // events first
	sources   []string
	group     string
	addresses []string
	delivery  sinkSettings   // what each sink has, unless the file says otherwise
	sinks     []sinkSettings // one for each address
	skyline   skylineSettings
	queries   querySettings
	history   historySettings
	logLevel  logLevel
}

func newServeSettings() *serveSettings {
	s := &serveSettings{Config: gateway.Defaults()}
	s.delivery.Deadline, s.delivery.Policy, s.delivery.Shed, s.delivery.MaxBatchBytes = s.Deadline, s.Policy, s.Shed, s.MaxBatchBytes
	s.delivery.exec.StartTime, s.delivery.workers = execsink.DefaultStartTime, 1
	s.HTTPAddr, s.delivery.Overflow = defaultHTTPAddr, s.Overflow
	s.MaxMemoryBytes = defaultMemoryBytes()
	s.declare(&s.flags)
	return s
}

func (s *serveSettings) declare(f *flagSet) {
	f.list(&s.addresses, "sink", "deliver to `SINK`: "+sinkForms()+" (default: stdout, unless there is a skyline or a query)")
	f.text(&s.HTTPAddr, "http", "listen for HTTP on `HOST:PORT`, or off")
	f.list(&s.listeners, "tcp", "listen for records over TCP on `HOST:PORT`, or on STREAM=HOST:PORT for a named stream, or off (default: "+defaultTCPAddr+")")
	f.list(&s.datagrams, "udp", "listen for records over UDP on `HOST:PORT`, or on STREAM=HOST:PORT for a named stream")
	f.list(&s.names, "stream", "declare the stream `NAME`, beside events")
	f.list(&s.Fields, "field", "give each record `NAME=VALUE`, where VALUE is header:X-Name, peer, arrival, topic or text:TEXT")
	f.list(&s.sources, "source", "also take records from `URL`: "+sourceForms+", with ?stream=NAME for a named stream")
	f.text(&s.group, "group", "gateways with the same `NAME` split their sources between them (default: tidegate; for MQTT, none)")
	declareFormat(f, &s.Format, &s.NoHeader, "by Content-Type, or json")
	s.logLevel.declare(f)
	s.delivery.declare(f)
	f.duration(&s.SinkTimeout, "sink-timeout", "give a call up as unconfirmed after `TIME`, or twice the deadline if that is longer")
	f.duration(&s.ShutdownDelay, "shutdown-delay", "after SIGTERM, fail /readyz but take records for `TIME`")
	f.category = "Shedding"
	f.toggle(&s.DryRun, "dry-run", "forward all that memory allows, and report what would have been shed")
	s.skyline.declareForServe(f)
	f.text(&s.lateTo, "late-to", "send records that came after their windows had closed, each with the reason, to `SINK`")
	s.queries.declare(f)
	s.history.declare(f)
	declareAccess(f, &s.Access)
	f.list(&s.anonymous, "allow-anonymous", "ask for no token on the --tcp or --udp listener at `HOST:PORT`")

	f.category = "Durability"
	f.path(&s.DataDir, "data-dir", "keep a journal and checkpoints in `DIR`, so that what is acknowledged survives a crash")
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
}

// read completes the settings from the items of the file, once the flags are parsed, and describes them.
func (s *serveSettings) read(c *cli.Context) (given description, err error) {
	given = describeFlags(&s.flags)
	if err := s.skyline.checkFlags(c); err != nil {
		return nil, err
	}
	if err := s.readStreams(configOf(c), given); err != nil {
		return nil, err
	}
	addresses := s.addresses
	if len(addresses) == 0 && s.skyline.dimensions == "" && len(s.queries.texts) == 0 {
		addresses = []string{"stdout"}
	}
	file, names := configOf(c), map[string]int{}
	for i, address := range addresses {
		own := s.delivery
		own.address, own.Name = address, unique(names, laneName(address))
		var f flagSet
		own.declareOwn(&f)
		keys, err := file.applyItem("sink", i, &f)
		if err != nil {
			return nil, err
		}
		own.named = slices.Contains(keys, "name")
		if isJob := hasScheme(address, []string{"exec", "http", "https"}); !slices.Contains(keys, "results") && (!isJob || slices.Contains(own.From, own.Results)) {
			own.Results, own.MergesResults = "", slices.Contains(keys, "results-merge") && own.MergesResults // --results is for the jobs before its stream
		}
		if own.workers > 1 && hasScheme(address, []string{"exec"}) {
			own.MaxInFlight = min(cmp.Or(own.MaxInFlight, own.workers), own.workers)
		}
		s.declareResultsStream(own.Results)
		s.sinks = append(s.sinks, own)
		given.add("sink "+own.Name, &f, slices.DeleteFunc(keys, func(key string) bool { return key == "to" })) // that is in --sink
	}
	if s.delivery.Results != "" && !slices.ContainsFunc(s.sinks, func(own sinkSettings) bool { return own.Results != "" }) {
		return nil, usagef("--results needs a sink that gives some: an HTTP job, or a program with --exec-ack")
	}
	s.delivery.Results, s.delivery.MergesResults = "", false // the other lanes have none
	setDestinations(s.sinks)
	setLabels(s.sinks)
	return given, nil
}

// unique numbers a name from its second use on.
func unique(uses map[string]int, name string) string {
	uses[name]++
	if uses[name] == 1 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, uses[name])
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
