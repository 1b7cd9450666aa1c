package gateway

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/queryhost"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// openLanes makes the streams, and the lanes that read them.
func (g *Gateway) openLanes() error {
	c := &g.config
	readers := len(c.startingLanes())
	room := stream.Room{
		Bytes: func() int {
			return c.MaxMemoryBytes - g.intake.QuotaBytes() - g.clientBytes() - g.state.Quota.UsedBytes() - g.copyBytes()
		},
		SpareBytes: g.intake.QuotaBytes() / 2, Lanes: readers,
	}
	for i, s := range c.Streams {
		config := stream.Config{Name: s.Name, NextSeq: ringbuf.FirstSeq(i), TimeField: s.TimeField, TimeUnit: s.TimeUnit, Room: room, Clock: g.clock}
		if g.store != nil {
			config.Journal, config.NextSeq = g.store.Journal(i)
		}
		g.targets = append(g.targets, &intake.Target{Stream: stream.New(config), Format: s.Format, NoHeader: s.NoHeader})
	}
	g.refused.late = g.openRefusedTo("--late-to", c.LateTo) // first, so that it is nil without one
	g.refused.shared = g.openRefusedTo("--refused-to", c.RefusedTo)
	for _, spec := range c.Lanes {
		if user, ok := spec.Processor.(sinks.MemoryUser); ok {
			user.UseMemory(g.state)
		}
		l := lane.New(g.laneConfig(spec, c.MaxMemoryBytes/readers))
		g.sinks = append(g.sinks, l)
		for _, name := range spec.From {
			if err := g.target(name).Attach(l); err != nil {
				return err
			}
		}
	}
	for _, t := range g.targets {
		t.SendInvalidTo(g.refused.shared)
		for _, l := range t.Lanes() {
			t.SendInvalidTo(l.RefusedTo())
		}
	}
	return g.openQueries(c.MaxMemoryBytes / readers)
}

func (g *Gateway) openQueries(shareBytes int) (err error) {
	c := &g.config
	g.tables, err = c.newRegistry(func(stream int) int { return ringbuf.StreamOf(g.targets[stream].Standing().NextSeq) }, g.state)
	if err != nil {
		return err
	}
	registry := g.tables.Registry
	g.tables.Changed = g.keepQueries
	host := queryhost.Config{Registry: registry, Changed: g.keepQueries}
	feeding, _ := c.queryLanes()
	for i, spec := range feeding {
		streams := g.streams()
		if spec.Processor = registry.Joint(); i < len(streams) {
			spec.Processor, streams = registry.StreamNamed(c.Streams[i].Name), streams[i:i+1]
		}
		host.Feeds = append(host.Feeds, queryhost.Feed{Streams: streams, Config: g.laneConfig(spec, shareBytes)})
	}
	if g.queries, err = queryhost.New(host); err != nil {
		return err
	}
	for _, q := range c.Queries.Initial {
		var rowLanes []lane.Config
		for _, spec := range q.Sinks {
			rowLanes = append(rowLanes, g.laneConfig(spec, c.MaxMemoryBytes/resultsPart/len(c.Queries.sinks())))
		}
		if err := g.queries.Preload(queries.Definition{Name: q.Name, SQL: q.SQL}, rowLanes, g.store != nil); err != nil {
			return err
		}
	}
	return nil
}

// surroundings is the part of a lane's config that all have in common.
func (g *Gateway) surroundings() lane.Config {
	c := &g.config
	return lane.Config{
		DryRun: c.DryRun, SinkTimeout: c.SinkTimeout, RingWindow: c.RingWindow, RingStep: c.RingStep, MaxRecordBytes: c.MaxRecordBytes,
		Denied: c.Denied, Budget: g.budget, Clock: g.clock, Log: c.Log,
	}
}

func (g *Gateway) laneConfig(spec Lane, shareBytes int) lane.Config {
	c, config := &g.config, g.surroundings()
	config.Name, config.Processor, config.Where, config.Select = spec.Name, spec.Processor, spec.Where, spec.Select
	config.ID, config.Number = spec.id(), 1+slices.IndexFunc(c.Lanes, func(l Lane) bool { return l.Name == spec.Name })
	config.ShedTo, config.RefusedTo = spec.ShedTo, g.openRefusedTo(spec.Name+" --refused-to", spec.RefusedTo)
	config.Label, config.History, config.LateTo = spec.Label, spec.History, g.refused.late
	config.Tuning, config.Policy, config.ShareBytes = c.tuning(spec), spec.Policy, shareBytes
	config.MaxInFlight, config.MaxBatchBytes, config.Gather = spec.MaxInFlight, spec.MaxBatchBytes, spec.Gather
	if g.files.Calls < ratecontrol.MaxCalls {
		config.MaxInFlight = min(cmp.Or(spec.MaxInFlight, g.files.Calls), g.files.Calls)
	}
	config.Rejects, config.Spools, config.NoSplit = spec.Overflow == OverflowReject, spec.Overflow == OverflowSpool, spec.NoSplit
	if spec.Results != "" {
		config.Results = g.intake.ForResults(g.target(spec.Results), spec.MergesResults)
	}
	if len(spec.From) > 0 {
		i, _ := c.streamIndex(spec.From[0])
		config.TimeUnit = c.Streams[i].TimeUnit
	}
	return config
}

func (l Lane) id() string {
	if l.Destination == "" {
		return l.Name
	}
	sum := sha256.Sum256([]byte(l.Destination))
	return fmt.Sprintf("#%x", sum[:8])
}

// target is for a name that Validate has passed.
func (g *Gateway) target(stream string) *intake.Target {
	i, _ := g.config.streamIndex(stream)
	return g.targets[i]
}

func (g *Gateway) streams() (streams []*stream.Stream) {
	for _, t := range g.targets {
		streams = append(streams, t.Stream)
	}
	return streams
}

// streamLanes are the lanes that read a stream.
func (g *Gateway) streamLanes() []*lane.Lane { return slices.Concat(g.sinks, g.queries.Lanes()) }

func (g *Gateway) allLanes() []*lane.Lane { return append(g.streamLanes(), g.queries.RowLanes()...) }
