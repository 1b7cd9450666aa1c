package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/loadgen/trace"
)

var timeUnits = map[string]time.Duration{"": 0, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond, "days": 24 * time.Hour}

// traceSettings say how recorded loads are read.
type traceSettings struct {
	options  trace.Options
	timeUnit string
	events   [][]byte // of the last trace, with options.KeepEvents
}

func (s *traceSettings) declare(f *flagSet) {
	f.category = "Reading a load"
	f.text(&s.options.Time, "time", "each row is one event, with its time in `FIELD` (default: found by name)")
	f.text(&s.timeUnit, "time-unit", "times that are numbers are in `UNIT`: s, ms, us, ns or days (default: by the field's name and the numbers' size)")
	f.text(&s.options.Column, "column", "`FIELD` holds counts or rates (default: found by name)")
	f.duration(&s.options.Per, "per", "each of those is a number of records per `TIME`")
	declareFormat(f, &s.options.Decode.Format, &s.options.Decode.NoHeader, "by the file's extension or content, which may be an access log")
	f.category = ""
}

// read merges the files, where "-" is standard input, and says what they hold.
func (s *traceSettings) read(paths ...string) (load trace.Trace, err error) {
	options, known := s.options, false
	if options.TimeUnit, known = timeUnits[s.timeUnit]; !known {
		return load, usagef("--time-unit %.20q is not known: use s, ms, us, ns or days", s.timeUnit)
	}
	if options.Decode.Format, err = decode.ParseFormat(string(options.Decode.Format)); err != nil {
		return load, usagef("--format: %v", err)
	}
	options.Notice = func(text string) { tell("%s", text) }
	reader := trace.NewReader(options)
	for _, path := range paths {
		if err := addFile(reader, path); err != nil {
			return load, err
		}
	}
	names := strings.Join(paths, ", ")
	if load, err = reader.Trace(); err != nil {
		return load, fmt.Errorf("%s: %w", names, err)
	}
	s.events = reader.Events()
	tell("%s: %v", names, load.Summary())
	return load, nil
}

func addFile(reader *trace.Reader, path string) (err error) {
	file := os.Stdin
	if path == "-" {
		signal.Reset(os.Interrupt, syscall.SIGTERM) // a read from a pipe cannot be interrupted, so these have to end the process
	} else if file, err = os.Open(path); err != nil {
		return err
	}
	defer file.Close()
	var source io.Reader = file
	if info, err := file.Stat(); err == nil && info.Size() > longFileBytes {
		progress := newProgress(info.Size(), "reading")
		defer progress.Close()
		source = io.TeeReader(file, progress)
	}
	if err := reader.Add(source, path); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// scaled applies --mean and --for, either of which may be 0.
func scaled(load trace.Trace, mean float64, length time.Duration) trace.Trace {
	own := load.Records() / load.Length().Seconds()
	return load.Scaled(cmp.Or(mean, own)/own, float64(cmp.Or(length, load.Length()))/float64(load.Length()))
}
