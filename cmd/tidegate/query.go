package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/archive"
	"github.com/tidegate/tidegate/sinks/query"
)

type fileQuery struct {
	query.Options
	input  inputSettings
	output outputFormat
}

func queryCommand() *cli.Command {
	s := &fileQuery{Options: query.Options{MaxGroups: query.DefaultMaxGroups, MaxQueryBytes: 1 << 30}}
	var f flagSet
	declareTime(&f, &s.TimeField, &s.TimeUnit, &s.Lateness)
	s.output.declare(&f)
	s.input.declare(&f)
	f.count(&s.MaxGroups, "max-groups", "stop at more than `N` groups or partitions")
	f.size(&s.MaxQueryBytes, "max-query-memory", "stop when the query's state is over `SIZE`")
	return &cli.Command{
		Name:      "query",
		Usage:     "run SQL over files, an archive or standard input",
		ArgsUsage: "SQL [FILE…]",
		Description: `The records are the table "events". Rows come out as NDJSON, or as a table on a terminal.

Examples:
  tidegate query 'SELECT level, count(*) AS n FROM events GROUP BY level ORDER BY n DESC' app.ndjson
  tidegate query --time ts 'SELECT site, max(comments) FROM events [RANGE 1h SLIDE 10m] GROUP BY site' posts.csv`,
		Flags:  f.flags,
		Action: s.run,
	}
}

func (s *fileQuery) run(c *cli.Context) error {
	if !c.Args().Present() {
		return usagef("give the SQL, as in: tidegate query 'SELECT count(*) FROM events' FILE")
	}
	q, err := asUsage(query.Parse(c.Args().First()))
	if err = cmp.Or(err, s.output.check()); err != nil {
		return err
	}
	if err := q.CheckStream(gateway.DefaultStream); err != nil {
		return usageError{err}
	}
	paths, err := s.expandArchives(q, c.Args().Tail(), c.IsSet("time-unit"))
	if err != nil {
		return err
	}
	s.Warn = func(err error) { tell("%v", err) }
	engine, err := asUsage(query.NewEngine(s.Options))
	if err != nil {
		return err
	}
	if q.DependsOnOrder() {
		s.input.timeField, s.input.timeUnit, s.input.settleDates = s.TimeField, s.TimeUnit, engine.SettleDates
	}
	rows := newRowPrinter(s.output, q.Columns())
	if err := engine.Add("", q, rows, nil); err != nil {
		return usageError{err}
	}

	batch := ringbuf.Batch{Runs: make([]ringbuf.Run, 1)}
	err = s.input.read(paths, func(lines []byte, count int) error {
		batch.Runs[0] = ringbuf.Run{Lines: lines, Count: count}
		_ = engine.Process(c.Context, &batch) // it cannot fail
		if rows.flushIfLive(s.input.live); rows.ended || rows.err != nil {
			return errStopped
		}
		return nil
	})
	if err != nil {
		return errors.Join(err, rows.finish())
	}
	stoppedEarly := rows.ended
	_ = engine.Close() // nor can this
	if err := engine.CheckFields(); err != nil && !stoppedEarly {
		return err // what has been written is whole rows
	}
	err = rows.finish()
	for _, warning := range engine.Warnings("") {
		tell("%v", warning)
	}
	return errors.Join(err, s.reportLeftOut(engine.Stats()))
}

// expandArchives replaces each folder by the hours that the query needs. With no paths, standard input is read.
func (s *fileQuery) expandArchives(q *query.Query, paths []string, unitGiven bool) (files []string, _ error) {
	if len(paths) == 0 {
		return []string{"-"}, nil
	}
	s.input.archived = map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		from, to := q.Span()
		hours, timeField, err := archive.Files(path, s.TimeField, from, to)
		if err != nil {
			return nil, err
		}
		if !unitGiven && (s.TimeField == "" || s.TimeField == timeField) {
			s.TimeUnit = cmp.Or(archive.TimeUnit(path), s.TimeUnit)
		}
		for _, hour := range hours {
			s.input.archived[hour] = true
		}
		files, s.TimeField = append(files, hours...), cmp.Or(s.TimeField, timeField)
		s.input.hourly = len(paths) == 1 && s.TimeField == timeField
	}
	return files, nil
}

func (s *fileQuery) reportLeftOut(stats query.Stats) error {
	if stats.Undated > 0 && stats.Undated == uint64(s.input.records) {
		return errors.New("no record could be used")
	}
	if stats.Undated > 0 && s.input.live {
		return fmt.Errorf("%d records were left out for their field %q", stats.Undated, s.TimeField)
	}
	return leftOut(stats.Expired + stats.Tardy)
}
