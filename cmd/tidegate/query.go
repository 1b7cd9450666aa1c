package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/query"
)

type fileQuery struct {
	query.Options
	input          inputSettings
	inputs, tables []string
	output         outputFormat
	server         serverClient
	fileFlags      []string // those that mean nothing to a server

	query   *query.Query
	streams []*fileStream
	read    []*fileStream // those that the query needs, the smallest first
	told    sync.Map
}

func queryCommand() *cli.Command {
	s := &fileQuery{Options: query.Options{MaxGroups: query.DefaultMaxGroups, MaxQueryBytes: 1 << 30}}
	var f flagSet
	f.list(&s.inputs, "input", "the stream NAME is read from `NAME=FILE`")
	declareTables(&f, &s.tables)
	declareTime(&f, &s.TimeField, &s.TimeUnit, &s.Lateness)
	s.input.declare(&f)
	f.count(&s.MaxGroups, "max-groups", "stop at more than `N` groups or partitions")
	f.size(&s.MaxQueryBytes, "max-query-memory", "stop when the query's state is over `SIZE`")
	s.fileFlags = slices.Sorted(maps.Keys(f.getters))
	s.output.declare(&f)
	s.server.declare(&f, "run it live on the gateway at `URL`, until Ctrl-C")
	return &cli.Command{
		Name:      "query",
		Usage:     "run SQL over files, an archive or standard input, or live on a gateway",
		ArgsUsage: "SQL [FILE…]",
		Description: `The records of the files are the stream "events". Rows come out as NDJSON, or as a table on a terminal.

Examples:
  tidegate query 'SELECT level, count(*) AS n FROM events GROUP BY level ORDER BY n DESC' app.ndjson
  tidegate query --time ts 'SELECT site, max(comments) FROM events [RANGE 1h SLIDE 10m] GROUP BY site' posts.csv
  tidegate query --table kinds=kinds.csv 'SELECT e.path, k.kind FROM events e LEFT JOIN kinds k ON e.status = k.status' app.ndjson
  tidegate query --server http://127.0.0.1:7070 'SELECT level, count(*) AS n FROM events [RANGE 5s] GROUP BY level'`,
		Flags:  f.flags,
		Action: s.run,
	}
}

// tellOnce is for input that may be read a second time.
func (s *fileQuery) tellOnce(format string, args ...any) {
	if _, told := s.told.LoadOrStore(fmt.Sprintf(format, args...), true); !told {
		tell(format, args...)
	}
}

func (s *fileQuery) run(c *cli.Context) (err error) {
	if !c.Args().Present() {
		return usagef("give the SQL, as in: tidegate query 'SELECT count(*) FROM events' FILE")
	}
	s.query, err = asUsage(query.Parse(c.Args().First()))
	if err = cmp.Or(err, s.output.check()); err != nil {
		return err
	}
	if s.server.address != "" {
		return s.runLive(c)
	}
	collectLessOften()
	s.Warn, s.input.tell = func(err error) { s.tellOnce("%v", err) }, s.tellOnce
	if err := s.findStreams(c.Args().Tail(), c.IsSet("time-unit")); err != nil {
		return err
	}
	engine, needs, err := s.newEngine()
	if err != nil {
		return err
	}
	if s.query.Explains() {
		graph, err := asUsage(engine.Explain(s.query))
		fmt.Print(graph)
		return err
	}
	s.read = slices.DeleteFunc(slices.Clone(s.streams), func(stream *fileStream) bool { return !slices.Contains(needs.Streams, stream.Name) })
	slices.SortStableFunc(s.read, func(a, b *fileStream) int { return cmp.Compare(a.size(), b.size()) })
	rows := newRowPrinter(s.output, s.query.Columns())
	switch ordered := needs.Order && s.read[0].TimeField != ""; {
	case len(s.read) == 1 && s.read[0].isPipe():
		err = s.follow(c, engine, rows)
	case ordered && !slices.ContainsFunc(s.read, func(stream *fileStream) bool { return !stream.canBeReadTwice() }):
		engine, err = s.runHopingForOrder(engine, rows)
	default:
		err = s.runOver(engine, rows, ordered)
	}
	if err != nil {
		return errors.Join(err, rows.finish())
	}
	return s.report(engine, rows)
}

func (s *fileQuery) newEngine() (engine *query.Engine, needs query.Needs, err error) {
	s.Streams = nil
	for _, stream := range s.streams {
		s.Streams = append(s.Streams, stream.Stream)
	}
	if engine, err = asUsage(query.NewEngine(s.Options)); err != nil {
		return nil, needs, err
	}
	for _, stream := range s.streams {
		if stream.isTable {
			engine.SetTable(stream.Name, nil)
		}
	}
	if needs, err = asUsage(engine.Check(s.query)); err != nil {
		return nil, needs, err
	}
	for _, stream := range s.streams {
		if slices.Contains(needs.Tables, stream.Name) && stream.rows == nil {
			if stream.rows, err = queries.ReadTable(stream.paths[0], s.MaxQueryBytes, func(text string) { tell("%s", text) }); err != nil {
				return nil, needs, fmt.Errorf("--table %s: %w", stream.Name, err)
			}
		}
		if stream.isTable {
			engine.SetTable(stream.Name, stream.rows)
		}
	}
	return engine, needs, nil
}

// follow takes a pipe as it comes, since that may have no end.
func (s *fileQuery) follow(c *cli.Context, engine *query.Engine, rows *rowPrinter) error {
	if err := engine.Add("", s.query, rows, nil); err != nil {
		return usageError{err}
	}
	stream := s.read[0]
	stream.used = stream.settings
	batch := ringbuf.Batch{Runs: make([]ringbuf.Run, 1)}
	err := stream.used.read(stream.paths, func(lines []byte, count int) error {
		batch.Runs[0] = ringbuf.Run{Lines: lines, Count: count, Seq: ringbuf.FirstSeq(stream.Number)}
		_ = engine.Process(c.Context, &batch) // it cannot fail
		if rows.flushIfLive(true); rows.ended || rows.err != nil {
			return errStopped
		}
		return nil
	})
	if err != nil {
		return err
	}
	return engine.Close()
}

// runHopingForOrder spares files that are in order of time the sorting. It holds the rows back until it knows that they are.
func (s *fileQuery) runHopingForOrder(engine *query.Engine, rows *rowPrinter) (_ *query.Engine, err error) {
	held := new(heldRows)
	defer held.close()
	if err = s.runOver(engine, held, false); errors.Is(err, query.ErrDisorder) || held.err != nil {
		if engine, _, err = s.newEngine(); err == nil {
			err = s.runOver(engine, rows, true)
		}
		return engine, err
	}
	return engine, cmp.Or(err, held.passTo(rows))
}

func (s *fileQuery) runOver(engine *query.Engine, rows query.Output, sorted bool) error {
	if err := engine.Add("", s.query, rows, nil); err != nil {
		return usageError{err}
	}
	var inputs []query.Input
	for i, stream := range s.read {
		inputs = append(inputs, stream.input(sorted, i+1 < len(s.read)))
	}
	return engine.Run(inputs)
}

func (s *fileQuery) report(engine *query.Engine, rows *rowPrinter) error {
	if err := engine.CheckFields(); err != nil {
		return err // what has been written is whole rows
	}
	err := rows.finish()
	for _, warning := range engine.Status("").Warnings {
		tell("%v", warning)
	}
	stats, records := engine.Stats(), 0
	for _, stream := range s.read {
		records += stream.used.records
	}
	switch {
	case stats.Undated > 0 && stats.Undated == uint64(records):
		return errors.Join(err, errors.New("no record could be used"))
	case stats.Undated > 0 && s.read[0].used.live:
		return errors.Join(err, fmt.Errorf("%d records were left out for their field %q", stats.Undated, s.TimeField))
	}
	return errors.Join(err, leftOut(stats.Expired+stats.Tardy))
}
