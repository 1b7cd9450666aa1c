package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks/query"
)

// querySettings are the flags for the queries that a gateway runs.
type querySettings struct {
	queries.Options
	texts, addresses, tables []string
}

func (q *querySettings) declare(f *flagSet) {
	q.MaxQueries, q.Engine.MaxGroups, q.Engine.MaxQueryBytes = queries.DefaultMaxQueries, query.DefaultMaxGroups, query.DefaultMaxQueryBytes
	f.category = "Queries"
	f.list(&q.texts, "query", "run `NAME=SQL` over the stream; read it at /v1/queries/NAME/results")
	f.list(&q.addresses, "query-sink", "send a query's rows on, as `NAME=SINK`, with any form of --sink")
	declareTables(f, &q.tables)
	f.count(&q.MaxQueries, "max-queries", "refuse queries beyond `N`")
	f.count(&q.Engine.MaxGroups, "max-groups", "stop a query that has more than `N` groups")
	f.size(&q.Engine.MaxQueryBytes, "max-query-memory", "stop a query whose state is over `SIZE`")
}

// initial is the queries of the flags, with their sinks.
func (q *querySettings) initial(delivery sinkSettings, config *gateway.Config) (initial []gateway.Query, err error) {
	for _, text := range q.texts {
		name, sql, found := cutName(text)
		if !found {
			return nil, usagef(`--query needs a name before its SQL, as in --query "rate=SELECT count(*) FROM events [RANGE 1m]"`)
		}
		initial = append(initial, gateway.Query{Name: name, SQL: sql})
	}
	names, destinations := map[string]int{}, map[string]int{}
	for _, text := range q.addresses {
		name, address, found := cutName(text)
		i := slices.IndexFunc(initial, func(query gateway.Query) bool { return query.Name == name })
		if !found || i < 0 {
			return nil, usagef("--query-sink takes NAME=SINK, where NAME is that of a --query")
		}
		sink := delivery
		sink.address, sink.Name = address, unique(names, name+"="+laneName(address))
		sink.Destination = unique(destinations, name+"="+destinationOf(address))
		if sink.Processor, err = sink.processor(config); err != nil {
			return nil, fmt.Errorf("--query-sink %s: %w", name, err)
		}
		initial[i].Sinks = append(initial[i].Sinks, sink.Lane)
	}
	return initial, nil
}

func declareTables(f *flagSet, tables *[]string) {
	f.list(tables, "table", "queries can join with the lookup table `NAME=FILE`, in the format that its extension gives")
}

// namedFiles reads the values of a flag that takes NAME=FILE.
func namedFiles(flag string, values []string) (files []gateway.Table, err error) {
	for _, value := range values {
		name, path, found := cutName(value)
		if !found || path == "" {
			return nil, usagef("--%s takes NAME=FILE, as in --%[1]s kinds=kinds.csv", flag)
		}
		if path != "-" {
			if path, err = parsePath(path); err != nil {
				return nil, usagef("--%s %s: %v", flag, name, err)
			}
		}
		files = append(files, gateway.Table{Name: strings.ToLower(name), Path: path})
	}
	return files, nil
}

// cutName splits NAME=REST. SQL without a name may have an equals sign too, but has a space before it.
func cutName(text string) (name, rest string, found bool) {
	name, rest, found = strings.Cut(text, "=")
	return strings.TrimSpace(name), strings.TrimSpace(rest), found && len(strings.Fields(name)) == 1
}
