package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen/nexmark"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

// nexmarkGather is how much of the schedule one round of requests carries.
const nexmarkGather = 20 * time.Millisecond

var nexmarkKinds = []nexmark.Kind{nexmark.Person, nexmark.Auction, nexmark.Bid}

type nexmarkSettings struct {
	events, seed int
	rate         float64
	out, to      string
	headers      []string
}

func nexmarkCommand() *cli.Command {
	s := &nexmarkSettings{events: 100_000, rate: 10_000}
	var f flagSet
	f.count(&s.events, "events", "make `N` events")
	f.number(&s.rate, "rate", "they happen at `RATE` a second")
	f.count(&s.seed, "seed", "`N` picks the events")
	f.path(&s.out, "out", "write person.ndjson, auction.ndjson, bid.ndjson and side_input.csv into `FOLDER`")
	f.text(&s.to, "to", "send them as they happen to the streams person, auction and bid of the gateway at `URL`")
	f.list(&s.headers, "header", "add `'NAME: VALUE'` to each request")
	return &cli.Command{
		Name:  "nexmark",
		Usage: "write or send the people, auctions and bids of the Nexmark benchmark",
		Description: `Examples:
  tidegate loadgen nexmark --events 2000000 --out nexmark
  tidegate loadgen nexmark --to http://127.0.0.1:7070 --rate 5000`,
		Flags: f.flags,
		Action: func(c *cli.Context) error {
			switch {
			case s.rate <= 0 || s.rate > nexmark.MaxRate:
				return usagef("--rate is above 0, and at most a million")
			case s.out == "" == (s.to == ""):
				return usagef("give either --out FOLDER or --to URL")
			case s.out != "":
				return s.write(c.Context)
			}
			return s.send(c.Context)
		},
	}
}

func (s *nexmarkSettings) write(ctx context.Context) (err error) {
	if err := errors.Join(os.MkdirAll(s.out, 0o777), os.WriteFile(filepath.Join(s.out, "side_input.csv"), nexmark.SideInput(), 0o666)); err != nil {
		return err
	}
	files := map[nexmark.Kind]*bufio.Writer{}
	for _, kind := range nexmarkKinds {
		file, createErr := os.Create(filepath.Join(s.out, string(kind)+".ndjson"))
		if createErr != nil {
			return createErr
		}
		files[kind] = bufio.NewWriterSize(file, 256<<10)
		defer func() { err = errors.Join(err, files[kind].Flush(), file.Close()) }()
	}
	events := nexmark.New(uint64(s.seed), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), s.rate)
	var event []byte
	var kind nexmark.Kind
	for i := 0; i < s.events && ctx.Err() == nil; i++ {
		event, kind = events.Next(event[:0])
		_, _ = files[kind].Write(event) // Flush reports it
	}
	return context.Cause(ctx)
}

// send keeps each stream in order, so it falls behind its schedule if the gateway does.
func (s *nexmarkSettings) send(ctx context.Context) error {
	header, err := parseHeaders(s.headers)
	if err != nil {
		return err
	}
	sinks, runs := map[nexmark.Kind]*httpsink.Sink{}, map[nexmark.Kind]*ringbuf.Run{}
	for _, kind := range nexmarkKinds {
		if sinks[kind], err = httpsink.New(strings.TrimSuffix(s.to, "/")+"/v1/ingest/"+string(kind), httpsink.Options{Header: header}); err != nil {
			return usagef("--to: %v", err)
		}
		defer sinks[kind].Close()
		runs[kind] = &ringbuf.Run{Weight: 1}
	}
	start := time.Now()
	events := nexmark.New(uint64(s.seed), start, s.rate)
	var event []byte
	var kind nexmark.Kind
	for left := s.events; left > 0; {
		until := events.Due() + nexmarkGather
		for ; left > 0 && events.Due() < until; left-- {
			event, kind = events.Next(event[:0])
			runs[kind].Lines, runs[kind].Count = append(runs[kind].Lines, event...), runs[kind].Count+1
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(until - time.Since(start)):
		}
		for _, kind := range nexmarkKinds {
			if run := runs[kind]; run.Count > 0 {
				if err := sinks[kind].Process(ctx, &ringbuf.Batch{Runs: []ringbuf.Run{*run}}); err != nil {
					return fmt.Errorf("the stream %s: %s", kind, answerIn(err))
				}
				run.Lines, run.Count = nil, 0
			}
		}
	}
	tell("sent %d events in %v", s.events, time.Since(start).Round(time.Millisecond))
	return nil
}
