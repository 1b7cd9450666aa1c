package main

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/sinks"
)

// config makes the processors and sources, and validates the whole. It leaves no trace on the system: see [startProcessors].
func (s *serveSettings) config(log zerolog.Logger) (config gateway.Config, err error) {
	config = s.Config
	config.Log, config.Deadline, config.Policy = log, s.delivery.Deadline, s.delivery.Policy
	config.HTTPAddr, config.Overflow, config.WarnAt = unlessOff(s.HTTPAddr), s.delivery.Overflow, s.history.warnAt
	config.Format, config.NoHeader = "", false // each stream has its own by now
	if _, err := s.delivery.client.tls(); err != nil {
		return config, err
	}
	for _, add := range []func(*gateway.Config) error{s.addStreams, s.addSources, s.addSinks, s.addSkyline, s.addQueries} {
		if err := add(&config); err != nil {
			return config, err
		}
	}
	return asUsage(config, config.Validate())
}

func (s *serveSettings) addSinks(config *gateway.Config) (err error) {
	if config.RefusedTo, err = s.outlet("--refused-to", s.delivery.refusedTo, config); err != nil {
		return err
	}
	if config.LateTo, err = s.outlet("--late-to", s.lateTo, config); err != nil {
		return err
	}
	shedFiles := map[string]int{}
	for _, sink := range s.sinks {
		if sink.Processor, err = sink.processor(config); err != nil {
			return fmt.Errorf("--sink %s: %w", sink.Name, err)
		}
		if err := s.addOutlets(&sink, shedFiles, config); err != nil {
			return err
		}
		config.Lanes = append(config.Lanes, sink.Lane)
	}
	return nil
}

// builtInLane is for the skyline or the queries. It gets --shed-to only if it is the first lane: beside a sink, only the sink's shed records can be sent again.
func (s *serveSettings) builtInLane(config *gateway.Config) (lane gateway.Lane, err error) {
	lane = s.delivery.Lane
	if len(config.Lanes) == 0 {
		lane.ShedTo, err = s.outlet("--shed-to", s.delivery.shedTo, config)
	}
	return lane, err
}

func (s *serveSettings) addSkyline(config *gateway.Config) error {
	if s.skyline.dimensions == "" {
		return nil
	}
	from, err := streamNamed(config, s.skyline.from)
	if err != nil {
		return usagef("--skyline-from: %v", err)
	}
	s.skyline.TimeField, s.skyline.TimeUnit, s.skyline.Lateness = from.TimeField, from.TimeUnit, from.Lateness
	s.skyline.TimeBy, s.skyline.Idle = from.TimeBy, from.Idle
	if err := s.skyline.build(s.delivery.client, config.Log); err != nil {
		return err
	}
	if s.skyline.link != nil {
		config.Brokers = map[string]sinks.Connected{"upstream": s.skyline.link}
	}
	lane, err := s.builtInLane(config)
	lane.Name, lane.From, lane.Processor = "skyline", []string{from.Name}, s.skyline.processor
	config.Lanes = append(config.Lanes, lane)
	return err
}

func (s *serveSettings) addQueries(config *gateway.Config) (err error) {
	q := &config.Queries
	q.Options = s.queries.Options
	q.Options.Engine.MaxSkew = cmp.Or(s.skyline.MaxSkew, time.Minute)
	if q.Lane, err = s.builtInLane(config); err != nil {
		return err
	}
	q.Lane.History = s.history.span
	if q.Tables, err = namedFiles("table", s.queries.tables); err != nil {
		return err
	}
	q.Initial, err = s.queries.initial(s.delivery, config)
	return err
}

// processors yields each that config has, with the name of its lane.
func processors(config gateway.Config) iter.Seq2[string, sinks.Processor] {
	config.Queries.Lane.Name = "queries"
	lanes := append(slices.Clone(config.Lanes), config.Queries.Lane, gateway.Lane{Name: "--refused-to", RefusedTo: config.RefusedTo})
	lanes = append(lanes, gateway.Lane{Name: "--late-to", Processor: config.LateTo})
	for _, query := range config.Queries.Initial {
		lanes = append(lanes, query.Sinks...)
	}
	for _, stream := range config.Streams {
		lanes = append(lanes, gateway.Lane{Name: "archive", Processor: stream.Archive})
	}
	return func(yield func(string, sinks.Processor) bool) {
		for _, lane := range lanes {
			for _, processor := range []sinks.Processor{lane.Processor, lane.ShedTo, lane.RefusedTo} {
				if !yield(lane.Name, processor) {
					return
				}
			}
		}
	}
}

// startProcessors opens the files and starts the programs of a valid config.
func startProcessors(config gateway.Config) error {
	for name, processor := range processors(config) {
		if starter, ok := processor.(interface{ Start() error }); ok {
			if err := starter.Start(); err != nil {
				return fmt.Errorf("lane %s: %w", name, err)
			}
		}
	}
	return nil
}
