package gateway

import (
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/queryhost"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks"
)

// openLanes makes the stream, and the lanes that read it.
func (g *Gateway) openLanes() error {
	c := &g.config
	config := stream.Config{TimeField: c.TimeField, TimeUnit: c.TimeUnit, Clock: g.clock, Room: stream.Room{
		Bytes: func() int {
			return c.MaxMemoryBytes - g.intake.QuotaBytes() - g.limit.Bytes() - g.state.Quota.UsedBytes()
		},
		SpareBytes: g.intake.QuotaBytes() / 2,
	}}
	if g.store != nil {
		config.Journal = g.store.Journal()
	}
	g.target = &intake.Target{Stream: stream.New(config), Format: c.Format, NoHeader: c.NoHeader}
	for _, spec := range c.Lanes {
		if user, ok := spec.Processor.(sinks.MemoryUser); ok {
			user.UseMemory(g.state)
		}
		l := lane.New(g.laneConfig(spec))
		g.sinks = append(g.sinks, l)
		if err := g.target.Attach(l); err != nil {
			return err
		}
	}
	return g.openQueries()
}

func (g *Gateway) openQueries() error {
	c := &g.config
	registry, err := c.newRegistry()
	if err != nil {
		return err
	}
	registry.UseMemory(g.state)
	feeding := g.laneConfig(c.Queries.Lane)
	feeding.Processor = registry
	g.queries, err = queryhost.New(queryhost.Config{Registry: registry, Stream: g.target.Stream, Lane: feeding, Changed: g.keepQueries})
	if err != nil {
		return err
	}
	for _, q := range c.Queries.Initial {
		var rowLanes []lane.Config
		for _, spec := range q.Sinks {
			config := g.laneConfig(spec)
			config.ShareBytes = c.MaxMemoryBytes / resultsPart / max(len(c.Queries.sinks()), 1)
			rowLanes = append(rowLanes, config)
		}
		if err := g.queries.Preload(queries.Definition{Name: q.Name, SQL: q.SQL}, rowLanes, g.store != nil); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gateway) laneConfig(spec Lane) lane.Config {
	c := &g.config
	return lane.Config{
		Name: spec.Name, Processor: spec.Processor, ShedTo: spec.ShedTo, Archive: spec.Archive, Tuning: c.tuning(spec),
		Policy: spec.Policy, MaxInFlight: spec.MaxInFlight, MaxBatchBytes: spec.MaxBatchBytes, Gather: spec.Gather, History: spec.History,
		Rejects: c.Overflow == OverflowReject, Spools: c.Overflow == OverflowSpool, DryRun: c.DryRun, SinkTimeout: c.SinkTimeout,
		RingWindow: c.RingWindow, RingStep: c.RingStep, MaxRecordBytes: c.MaxRecordBytes, ShareBytes: c.MaxMemoryBytes / c.LaneCount(),
		Budget: g.budget, Clock: g.clock, Log: c.Log,
	}
}

// streamLanes are the lanes that read a stream.
func (g *Gateway) streamLanes() []*lane.Lane { return slices.Concat(g.sinks, g.queries.Lanes()) }

func (g *Gateway) allLanes() []*lane.Lane { return append(g.streamLanes(), g.queries.RowLanes()...) }
