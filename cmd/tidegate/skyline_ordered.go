package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tidegate/tidegate/cmd/tidegate/internal/timesort"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const blocksAhead = 8

var errNeedsSorting = errors.New("the records are not in order of time")

func canBeReadTwice(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return path == "-" || err != nil || !info.Mode().IsRegular()
	})
}

// runHopingForOrder spares files that are in order of time the sorting. It shows nothing until it knows that they are.
// One core reads and screens the records, while another compares the rest.
func (s *fileSkyline) runHopingForOrder(ctx context.Context, paths []string, out io.Writer) (_ *skyline.Processor, records uint64, err error) {
	held, options, input := new(heldRows), s.Options, s.input
	defer held.close()
	var ofInput, ofRecords []string
	input.tell = func(format string, args ...any) { ofInput = append(ofInput, fmt.Sprintf(format, args...)) }
	options.Changes, options.Warn = held, func(err error) { ofRecords = append(ofRecords, err.Error()) }
	processor, specErr := skyline.NewProcessor(options)
	order, timeErr := timesort.New(s.TimeField, s.TimeUnit, 0)
	if err := errors.Join(specErr, timeErr); err != nil {
		return nil, 0, err
	}

	full, free, done := make(chan ringbuf.Run, blocksAhead), make(chan []byte, blocksAhead), make(chan struct{})
	for range blocksAhead {
		free <- nil
	}
	go func() {
		defer close(done)
		for run := range full {
			_ = processor.Process(ctx, &ringbuf.Batch{Runs: []ringbuf.Run{run}}) // Close reports it
			free <- run.Lines[:0]
		}
	}()
	err = input.read(paths, func(lines []byte, count int) error {
		if records += uint64(count); !order.InOrder(lines) {
			return errNeedsSorting
		}
		rest := ringbuf.Run{Lines: <-free}
		processor.Screen(ringbuf.Run{Lines: lines, Count: count}, func(part ringbuf.Run, beaten bool) {
			if !beaten {
				rest.Lines, rest.Count = append(rest.Lines, part.Lines...), rest.Count+part.Count
			}
		})
		full <- rest
		return nil
	})
	close(full)
	<-done
	if err = errors.Join(err, processor.Close()); err != nil {
		return nil, 0, err
	}
	for _, text := range append(ofInput, ofRecords...) {
		tell("%s", text)
	}
	return processor, records, held.copyTo(out)
}
