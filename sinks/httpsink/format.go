package httpsink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

type format int

const (
	formatNDJSON format = iota
	formatArray
	formatSingle
	formatInflux
)

func parseFormat(name string) (format, error) {
	switch strings.ToLower(name) {
	case "", "ndjson":
		return formatNDJSON, nil
	case "array":
		return formatArray, nil
	case "single":
		return formatSingle, nil
	case "influx":
		return formatInflux, nil
	}
	return 0, fmt.Errorf("--sink-format %q is unknown: use ndjson, array, single or influx", name)
}

func (f format) contentType() string {
	switch f {
	case formatNDJSON:
		return "application/x-ndjson"
	case formatInflux:
		return "text/plain; charset=utf-8"
	}
	return "application/json"
}

// postEach sends a request for each record, and stops at the first failure that is no refusal.
func (s *Sink) postEach(ctx context.Context, batch *ringbuf.Batch) error {
	failed, index := sinks.Partial{}, 0
	var err error
	for record := range batch.Records() {
		if err == nil || errors.Is(err, sinks.ErrRefused) || errors.Is(err, sinks.ErrTooLarge) {
			err = s.post(ctx, loanOf(record.Data), len(record.Data), s.keyOf(ringbuf.Run{Seq: record.Seq, Count: 1}))
		}
		if err != nil {
			failed[index] = err
		}
		index++
	}
	if len(failed) == 0 || index == 1 {
		return err
	}
	return failed
}

func loanOf(data []byte) *loan { return &loan{runs: []ringbuf.Run{{Lines: data}}} }

// arrayBody turns lines into a JSON array in the reader's own buffer.
type arrayBody struct {
	body
	opened    bool
	leftBytes int // of the lines
}

func (a *arrayBody) Read(buffer []byte) (int, error) {
	start := 0
	if !a.opened && len(buffer) > 0 {
		buffer[0], a.opened, start = '[', true, 1
	}
	filled, err := a.body.Read(buffer[start:])
	lines := buffer[start : start+filled]
	for rest := lines; ; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			break
		}
		rest[end], rest = ',', rest[end+1:]
	}
	if a.leftBytes -= filled; a.leftBytes == 0 && filled > 0 {
		lines[filled-1] = ']'
	}
	return start + filled, err
}

// compressors are pooled apart from their output, so that a slow job holds none.
var compressors = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	return writer
}}

// compress works ahead of the request, since not every job takes a body of unknown length.
func compress(write func(io.Writer)) []byte {
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	var packed bytes.Buffer
	writer.Reset(&packed)
	write(writer)
	_ = writer.Close() // memory takes all
	return packed.Bytes()
}
