package gateway

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks/query"
)

// Queries sets up the SQL queries of a gateway. The zero value allows queries over HTTP, within default limits.
type Queries struct {
	Initial []Query
	// Options has the limits. The gateway fills in its log, its time settings and the room for results.
	Options queries.Options
	// Lane has the settings of the lanes that feed the queries, one for each stream, but no name, stream, processor or RefusedTo.
	// Each begins with its first query, unless there is a History. It samples where it may shed, so that totals stay true.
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

func (c Config) queriesWithDefaults() Queries {
	q := c.Queries
	q.Lane = c.inherit(q.Lane)
	q.Lane.Shed = ShedSample
	if q.Lane.Overflow != OverflowShed || q.Lane.Policy == ratecontrol.Paper {
		q.Lane.Shed = ShedOldest
	}
	q.Initial = slices.Clone(q.Initial)
	for i, query := range q.Initial {
		q.Initial[i].Sinks = nil
		for _, sink := range query.Sinks {
			sink = c.inherit(sink)
			q.Initial[i].Sinks = append(q.Initial[i].Sinks, Lane{
				Name: sink.Name, Destination: sink.Destination, Processor: sink.Processor, Deadline: sink.Deadline, Policy: ratecontrol.Adaptive, Shed: ShedOldest,
				MaxInFlight: sink.MaxInFlight, MaxBatchBytes: sink.MaxBatchBytes, Gather: sink.Gather, Overflow: sink.Overflow, NoSplit: sink.NoSplit, RefusedTo: sink.RefusedTo,
			})
		}
	}
	return q
}

// queryLanes has the lane that feeds each stream's queries, and says whether that has work from the start.
func (c Config) queryLanes() (lanes []Lane, starts []bool) {
	read := map[string]bool{}
	for _, q := range c.Queries.Initial {
		if parsed, err := query.Parse(q.SQL); err == nil {
			read[parsed.Stream()] = true
		}
	}
	dated := slices.ContainsFunc(c.Streams, func(s Stream) bool { return s.TimeField != "" })
	for _, s := range c.Streams {
		l := c.Queries.Lane
		l.Name, l.From = c.streamLaneName("queries", s), []string{s.Name}
		l.ShedTo, l.RefusedTo = nil, nil
		if dated && s.TimeField == "" { // --max-age is then meant for the others
			l.MaxAge = 0
		}
		lanes, starts = append(lanes, l), append(starts, read[s.Name] || l.History > 0)
	}
	lanes[max(slices.Index(starts, true), 0)].ShedTo = c.Queries.Lane.ShedTo
	return lanes, starts
}

// startingLanes are those that read a stream from the start.
func (c Config) startingLanes() []Lane {
	all := slices.Clone(c.Lanes)
	lanes, starts := c.queryLanes()
	for i, l := range lanes {
		if starts[i] {
			all = append(all, l)
		}
	}
	return all
}

// LaneCount is how many lanes read a stream from the start.
func (c Config) LaneCount() int { return len(c.withDefaults().startingLanes()) }

func (c Config) newRegistry() (registry *queries.Registry, err error) {
	options := c.Queries.Options
	options.Log, options.KeptBytes = c.Log, cmp.Or(options.KeptBytes, c.MaxMemoryBytes/resultsPart)
	lanes, _ := c.queryLanes()
	for i, s := range c.Streams {
		options.Engine.TimeField, options.Engine.TimeUnit, options.Engine.Lateness = s.TimeField, s.TimeUnit, s.Lateness
		options.Engine.TimeBy, options.Engine.Idle = s.TimeBy, s.Idle
		options.Engine.Warn = func(err error) { c.Log.Warn().Str("lane", lanes[i].Name).Msg(err.Error()) }
		if i == 0 {
			registry, err = queries.New(options)
		} else {
			_, err = registry.AddStream(s.Name, options.Engine)
		}
		if err != nil {
			return nil, err
		}
	}
	return registry, nil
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
	return nil
}
