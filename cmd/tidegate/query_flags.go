package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/query"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// servedQueries are the flags for the queries that a gateway runs.
type servedQueries struct {
	queries.Options
	texts, addresses []string
	registry         *queries.Registry
	sinks            []gateway.Lane // only for their names and processors
}

func (q *servedQueries) declare(f *flagSet) {
	q.MaxQueries, q.Engine.MaxGroups, q.Engine.MaxQueryBytes = queries.DefaultMaxQueries, query.DefaultMaxGroups, query.DefaultMaxQueryBytes
	f.category = "Queries"
	f.list(&q.texts, "query", "run `NAME=SQL` over the stream; read it at /v1/queries/NAME/results")
	f.list(&q.addresses, "query-sink", "send a query's rows on, as `NAME=SINK`, with any form of --sink")
	f.count(&q.MaxQueries, "max-queries", "refuse queries beyond `N`")
	f.count(&q.Engine.MaxGroups, "max-groups", "stop a query that has more than `N` groups")
	f.size(&q.Engine.MaxQueryBytes, "max-query-memory", "stop a query whose state is over `SIZE`")
}

// open makes the registry, with the queries of the flags in it. Unless live, it leaves no trace on the system.
func (q *servedQueries) open(config gateway.Config, times skyline.Options, delivery sinkSettings, live bool) (err error) {
	q.Log, q.KeptBytes, q.SinkTimeout = config.Log, config.MaxMemoryBytes/8, config.SinkTimeout
	q.RingWindow, q.RingStep = config.RingWindow, config.RingStep
	q.Engine = query.Options{
		TimeField: times.TimeField, TimeUnit: times.TimeUnit, Lateness: times.Lateness, MaxSkew: cmp.Or(times.MaxSkew, time.Minute),
		MaxGroups: q.Engine.MaxGroups, MaxQueryBytes: q.Engine.MaxQueryBytes,
		Warn: func(err error) { config.Log.Warn().Str("lane", "queries").Msg(err.Error()) },
	}
	if q.registry, err = asUsage(queries.New(q.Options)); err != nil {
		return err
	}
	definitions, err := q.definitions(delivery, config.Log, live)
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		if _, err := q.registry.Add(definition, nil); err != nil {
			return usagef("--query %s: %v", definition.Name, err)
		}
	}
	return nil
}

func (q *servedQueries) definitions(delivery sinkSettings, log zerolog.Logger, live bool) (definitions []queries.Definition, err error) {
	for _, text := range q.texts {
		name, sql, found := cutName(text)
		if !found {
			return nil, usagef(`--query needs a name before its SQL, as in --query "rate=SELECT count(*) FROM events [RANGE 1m]"`)
		}
		definitions = append(definitions, queries.Definition{Name: name, SQL: sql})
	}
	for _, text := range q.addresses {
		name, address, found := cutName(text)
		i := slices.IndexFunc(definitions, func(d queries.Definition) bool { return d.Name == name })
		if !found || i < 0 {
			return nil, usagef("--query-sink takes NAME=SINK, where NAME is that of a --query")
		}
		delivery.address = address
		var sink sinks.Processor
		if sink, err = delivery.processor(log.With().Str("query", name).Logger(), live); err != nil {
			return nil, fmt.Errorf("--query-sink %s: %w", name, err)
		}
		if live {
			definitions[i].Sinks = append(definitions[i].Sinks, sink)
			q.sinks = append(q.sinks, gateway.Lane{Name: laneName(address), Processor: sink})
		}
	}
	return definitions, nil
}

// cutName splits NAME=REST. SQL without a name may have an equals sign too, but has a space before it.
func cutName(text string) (name, rest string, found bool) {
	name, rest, found = strings.Cut(text, "=")
	return strings.TrimSpace(name), strings.TrimSpace(rest), found && len(strings.Fields(name)) == 1
}
