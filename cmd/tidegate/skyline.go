package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/skyline"
)

type fileSkyline struct {
	skylineSettings
	input inputSettings
}

func skylineCommand() *cli.Command {
	var s fileSkyline
	var f flagSet
	s.declareSpec(&f, "of", "")
	declareTime(&f, &s.TimeField, &s.TimeUnit, &s.Lateness)
	s.input.declare(&f)
	return &cli.Command{
		Name:      "skyline",
		Usage:     "print the records that no other record beats",
		ArgsUsage: "[FILE…]",
		Description: `Without --window, prints the skyline of all records. With it, prints each change.
Files are sorted by --time; without any, standard input is read.

Examples:
  tidegate skyline --of 'price min, rating max' offers.csv
  tidegate skyline --of 'price min, rating max' --time ts --window 60s east.ndjson west.ndjson`,
		Flags:  f.flags,
		Action: s.run,
	}
}

func (s *fileSkyline) check(c *cli.Context) error {
	if err := s.parseSpec("of"); err != nil {
		return err
	}
	switch {
	case s.window == "" && s.Key != "": // the time says which record of a key is the last
		return needs(c, "window", "step", "lateness")
	case s.window == "":
		return needs(c, "window", "time", "step", "lateness")
	case s.TimeField != "":
		return nil
	case s.Window != 0:
		return usagef("a --window of time needs --time FIELD, since files have no arrival times")
	}
	s.EachRecord = true
	return needs(c, "time", "step", "lateness")
}

func (s *fileSkyline) run(c *cli.Context) error {
	if err := s.check(c); err != nil {
		return err
	}
	collectLessOften()
	out, paths := newLineBuffer(), c.Args().Slice()
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	if s.TimeField != "" && s.window != "" && canBeReadTwice(paths) {
		if done, err := s.runInOrder(paths, out); done {
			return err
		}
	}
	s.input.timeField, s.input.timeUnit, s.input.ends = s.TimeField, s.TimeUnit, s.window == ""
	if s.window != "" {
		s.Changes = out
	} else {
		s.TimeField, s.TimeUnit = "", "" // the sorting is all that it needs
	}
	s.Warn = func(err error) { tell("%v", err) }
	processor, err := asUsage(skyline.NewProcessor(s.Options))
	if err != nil {
		return err
	}

	var records uint64
	batch := ringbuf.Batch{Runs: make([]ringbuf.Run, 1)}
	s.input.settleDates = processor.SettleDates
	err = s.input.read(paths, func(lines []byte, count int) error {
		batch.Runs[0], records = ringbuf.Run{Lines: lines, Count: count}, records+uint64(count)
		if err := processor.Process(c.Context, &batch); err != nil || !s.input.live {
			return err
		}
		return out.Flush() // a pipe may be live
	})
	if err = errors.Join(err, processor.Close()); err == nil && s.window == "" {
		for _, record := range processor.Current().Records {
			_, _ = fmt.Fprintf(out, "%s\n", record) // Flush reports it
		}
	}
	if err != nil {
		_ = out.Flush() // the first error is the one to report
		return err
	}
	return errors.Join(out.Flush(), reportSkipped(processor, records))
}

func reportSkipped(processor *skyline.Processor, records uint64) error {
	if records == 0 {
		return nil
	}
	if err := processor.CheckFields(); err != nil {
		return err
	}
	stats, usable := processor.Stats(), records
	for _, name := range slices.Sorted(maps.Keys(stats.Skipped)) {
		if count := stats.Skipped[name]; count > 0 {
			tell("%d of %d records were skipped for their field %q", count, records, name)
			usable -= count
		}
	}
	if usable == 0 {
		return errors.New("no record could be used")
	}
	return leftOut(stats.Expired)
}
