package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/gateway/internal/queryhost"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/query"
)

// Queries sets up the SQL queries of a gateway. The zero value allows queries over HTTP, within default limits.
type Queries struct {
	Initial []Query
	// Tables are for joins. Each is read again when its file changes, and at Reload.
	Tables []Table
	// Options has the limits. The gateway fills in its log, its time settings and the room for results.
	Options queries.Options
	// Lane has the settings of the lanes that feed the queries, one for each stream and one for joins of several, but no name, stream, processor or RefusedTo.
	// Each begins with its first query, unless there is a History. It samples where it may shed, so that totals stay true.
	Lane Lane
}

// Table is a lookup table: a file in any input format.
type Table struct{ Name, Path string }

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

// initialStreams has the streams that each initial query reads, directly or through another.
func (c Config) initialStreams() (all [][]string) {
	byName := map[string][]string{}
	for _, name := range c.streamNames() {
		byName[name] = []string{name}
	}
	for _, q := range c.Queries.Initial {
		var read []string
		if parsed, err := query.Parse(q.SQL); err == nil {
			for _, source := range parsed.Sources() {
				read = append(read, byName[source]...)
			}
		}
		all = append(all, slices.Compact(slices.Sorted(slices.Values(read))))
		if name := strings.ToLower(q.Name); byName[name] == nil {
			byName[name] = read
		}
	}
	return all
}

// queryLanes has the lane that feeds each stream's queries, then any for joins of several, and says whether each has work from the start.
func (c Config) queryLanes() (lanes []Lane, starts []bool) {
	read := c.initialStreams()
	dated := slices.ContainsFunc(c.Streams, func(s Stream) bool { return s.TimeField != "" })
	for _, s := range c.Streams {
		l := c.Queries.Lane
		l.Name, l.From = c.streamLaneName("queries", s), []string{s.Name}
		l.ShedTo, l.RefusedTo = nil, nil
		if dated && s.TimeField == "" { // --max-age is then meant for the others
			l.MaxAge = 0
		}
		lanes, starts = append(lanes, l), append(starts, l.History > 0 || slices.ContainsFunc(read, func(streams []string) bool { return slices.Equal(streams, l.From) }))
	}
	if len(c.Streams) > 1 {
		l := slices.MinFunc(lanes, func(a, b Lane) int { return cmp.Compare(a.MaxAge, b.MaxAge) })
		l.Name, l.From, l.History = c.streamLaneName("joins", c.Streams[0]), c.streamNames(), 0
		joined := slices.Concat(slices.DeleteFunc(read, func(streams []string) bool { return len(streams) < 2 })...)
		if len(joined) > 0 {
			l.From = slices.Compact(slices.Sorted(slices.Values(joined)))
		}
		lanes, starts = append(lanes, l), append(starts, len(joined) > 0)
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

// newRegistry takes the number that each stream's records carry. Without memory it is a trial, whose tables are empty.
func (c Config) newRegistry(numberOf func(stream int) int, memory sinks.Memory) (tables *queryhost.Tables, err error) {
	options := c.Queries.Options
	options.Log, options.KeptBytes = c.Log, cmp.Or(options.KeptBytes, c.MaxMemoryBytes/resultsPart)
	options.Engine.MaxRecordBytes = c.MaxRecordBytes
	lanes, _ := c.queryLanes()
	warn := func(lane int) func(error) {
		return func(err error) { c.Log.Warn().Str("lane", lanes[lane].Name).Msg(err.Error()) }
	}
	var registry *queries.Registry
	joint := options.Engine
	for i, s := range c.Streams {
		options.Engine.TimeField, options.Engine.TimeUnit, options.Engine.Lateness = s.TimeField, s.TimeUnit, s.Lateness
		options.Engine.TimeBy, options.Engine.Idle, options.Engine.Warn = s.TimeBy, s.Idle, warn(i)
		if i == 0 {
			registry, err = queries.New(options)
		} else {
			_, err = registry.AddStream(s.Name, options.Engine)
		}
		if err != nil {
			return nil, err
		}
		joint.Streams = append(joint.Streams, query.Stream{Name: s.Name, Number: numberOf(i), TimeField: s.TimeField, TimeUnit: s.TimeUnit, TimeBy: s.TimeBy})
		joint.Lateness, joint.Idle = max(joint.Lateness, s.Lateness), max(joint.Idle, cmp.Or(s.Idle, sinks.DefaultIdle))
	}
	if joint.Warn = warn(len(lanes) - 1); len(c.Streams) > 1 {
		_, _ = registry.AddJoint(joint) // each stream's settings have passed
	}
	if memory != nil {
		registry.UseMemory(memory)
	}
	return c.openTables(registry, memory != nil)
}

func (c Config) openTables(registry *queries.Registry, reads bool) (*queryhost.Tables, error) {
	tables := &queryhost.Tables{Registry: registry, MaxBytes: cmp.Or(c.Queries.Options.Engine.MaxQueryBytes, query.DefaultMaxQueryBytes), Log: c.Log}
	taken := c.streamNames()
	for _, table := range c.Queries.Tables {
		name := strings.ToLower(table.Name)
		if slices.Contains(taken, name) {
			return nil, fmt.Errorf("--table %s: a stream or another table has that name; choose another", table.Name)
		}
		if taken = append(taken, name); !reads {
			_ = registry.SetTable(name, nil) // no query has found a field in it yet
		} else if err := tables.Add(name, table.Path); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// validateQueries tries them in a registry of their own.
func (c Config) validateQueries() error {
	tables, err := c.newRegistry(func(stream int) int { return stream }, nil)
	if err != nil {
		return err
	}
	for _, q := range c.Queries.Initial {
		if _, err := tables.Registry.Add(queries.Definition{Name: q.Name, SQL: q.SQL}, nil); err != nil {
			return fmt.Errorf("--query %s: %w", q.Name, err)
		}
	}
	return nil
}
