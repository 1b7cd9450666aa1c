package gateway

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
)

// Queries sets up the SQL queries of a gateway. The zero value allows queries over HTTP, within default limits.
type Queries struct {
	Initial []Query
	// Options has the limits. The gateway fills in its log, its time settings and the room for results.
	Options queries.Options
	// Lane has the settings of the lane that feeds the queries, but no name and no processor. That lane begins with the
	// first query, unless it has a History or an Archive. It samples where it may shed, so that totals stay true.
	Lane Lane
}

// Query is a query that runs from the start.
type Query struct {
	Name, SQL string
	// Sinks get the rows, each through a lane of its own, which makes one call at a time unless it has a MaxInFlight.
	// Shedding rules and history do not apply to them.
	Sinks []Lane
}

func (q Queries) sinks() (lanes []Lane) {
	for _, query := range q.Initial {
		lanes = append(lanes, query.Sinks...)
	}
	return lanes
}

// fromStart reports whether the lane that feeds the queries has work before any comes over HTTP.
func (q Queries) fromStart() bool { return len(q.Initial) > 0 || q.Lane.keepsHistory() }

func (l Lane) keepsHistory() bool { return l.History > 0 || l.Archive != nil }

func (c Config) queriesWithDefaults() Queries {
	q := c.Queries
	q.Lane = c.inherit(q.Lane)
	q.Lane.Name, q.Lane.Shed = "queries", ShedSample
	if c.Overflow != OverflowShed || q.Lane.Policy == ratecontrol.Paper {
		q.Lane.Shed = ShedOldest
	}
	for slices.ContainsFunc(c.Lanes, func(other Lane) bool { return other.Name == q.Lane.Name }) {
		q.Lane.Name += "+"
	}
	q.Initial = slices.Clone(q.Initial)
	for i, query := range q.Initial {
		q.Initial[i].Sinks = nil
		for _, sink := range query.Sinks {
			sink = c.inherit(sink)
			q.Initial[i].Sinks = append(q.Initial[i].Sinks, Lane{
				Name: sink.Name, Processor: sink.Processor, Deadline: sink.Deadline, Policy: ratecontrol.Adaptive, Shed: ShedOldest,
				MaxInFlight: sink.MaxInFlight, MaxBatchBytes: sink.MaxBatchBytes, Gather: sink.Gather,
			})
		}
	}
	return q
}

func (c Config) newRegistry() (*queries.Registry, error) {
	options := c.Queries.Options
	options.Log, options.KeptBytes = c.Log, cmp.Or(options.KeptBytes, c.MaxMemoryBytes/resultsPart)
	options.Engine.TimeField, options.Engine.TimeUnit, options.Engine.Lateness = c.TimeField, c.TimeUnit, c.Lateness
	options.Engine.Warn = func(err error) { c.Log.Warn().Str("lane", c.Queries.Lane.Name).Msg(err.Error()) }
	return queries.New(options)
}

// validateQueries tries them in a registry of their own.
func (c Config) validateQueries() error {
	registry, err := c.newRegistry()
	if err != nil {
		return err
	}
	for _, q := range c.Queries.Initial {
		if _, err := registry.Add(queries.Definition{Name: q.Name, SQL: q.SQL}, nil); err != nil {
			return fmt.Errorf("--query %s: %w", q.Name, err)
		}
	}
	return c.validateLane(c.Queries.Lane)
}

// allLanes includes those of the queries.
func (c Config) allLanes() []Lane {
	return slices.Concat(c.Lanes, []Lane{c.Queries.Lane}, c.Queries.sinks())
}

// LaneCount is how many lanes read a stream from the start.
func (c Config) LaneCount() int {
	if c.Queries.fromStart() {
		return len(c.Lanes) + 1
	}
	return len(c.Lanes)
}
