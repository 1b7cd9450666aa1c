package intake

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

// ForResults returns what commits a job's results to a stream. It takes nothing of the memory for requests, which
// senders that wait for that job may hold. If it merges, each result is laid over its record.
func (in *Intake) ForResults(to *Target, merges bool) func(context.Context, *ringbuf.Batch, []lane.Result) error {
	return func(ctx context.Context, batch *ringbuf.Batch, results []lane.Result) error {
		r := &resultReader{in: in, to: to}
		defer r.invalid.reset(in)
		var records [][]byte
		if merges {
			for record := range batch.Records() {
				records = append(records, record.Data)
			}
		}
		options := in.decodeOptions(nil)
		json := decode.NewJSON(options, r)
		for _, result := range results {
			r.found, r.ofWhole = r.found[:0], result.Record == sinks.WholeBatch
			if start := bytes.TrimSpace(result.JSON); len(start) == 0 || start[0] != '{' && start[0] != '[' { // a bare acknowledgement
				continue
			}
			if err := decodeMessage(result.JSON, json, options, r); err != nil {
				r.Invalid(1, decode.Quote(err, result.JSON))
			}
			r.keep(records, result.Record)
		}
		if r.run.Count > 0 {
			if err := to.commitWhatFits(ctx, stream.Commitment{Runs: []ringbuf.Run{r.run}}, r); err != nil {
				return err
			}
		}
		r.invalid.commit(in, to)
		return nil
	}
}

type resultReader struct {
	in      *Intake
	to      *Target
	found   []byte // the lines of one result
	ofWhole bool
	run     ringbuf.Run
	invalid invalidInput
}

// Records gathers what the decoder found.
func (r *resultReader) Records(lines []byte, _ int) error {
	r.found = append(r.found, lines...)
	return nil
}

// Invalid counts output that begins like JSON and is no record.
func (r *resultReader) Invalid(line int, err error) {
	r.invalid.add(r.in, r.to, line, err)
	r.in.invalidLog.Warn().Err(err).Str("stream", r.to.Name()).Msg("a job's result is no record; /v1/stats counts all such as invalid")
}

// keep takes what was found for the record at an index. records is nil unless they are merged.
func (r *resultReader) keep(records [][]byte, index int) {
	if count := bytes.Count(r.found, []byte("\n")); r.ofWhole && records != nil && count != len(records) {
		r.in.invalidLog.Warn().Int("records", len(records)).Int("results", count).
			Msg("results-merge needs one result for each record, in their order; these go on as they are")
		records = nil
	}
	index = max(index, 0)
	for line := range bytes.Lines(r.found) {
		start := len(r.run.Lines)
		if records == nil {
			r.run.Lines = append(r.run.Lines, line...)
		} else {
			r.run.Lines = appendMerged(r.run.Lines, records[index], line)
		}
		if r.ofWhole {
			index++
		}
		if r.run.Count++; len(r.run.Lines)-start > r.in.config.MaxRecordBytes+1 {
			r.Invalid(index, decode.Quote(errMergedTooLarge, line))
			r.run.Lines, r.run.Count = r.run.Lines[:start], r.run.Count-1
		}
	}
}

var errMergedTooLarge = errors.New("with its result, the record is over --max-record; raise the limit")

// appendMerged gives the record's members, but for those that the result also has, and then the result's.
func appendMerged(line []byte, record, result field.Value) []byte {
	var replaced []string
	for key := range result.Members {
		replaced = append(replaced, string(key.Bare()))
	}
	slices.Sort(replaced)
	line = append(line, '{')
	for i, object := range []field.Value{record, result} {
		for key, value := range object.Members {
			if _, found := slices.BinarySearch(replaced, string(key.Bare())); i == 1 || !found {
				line = append(append(append(append(line, key...), ':'), value...), ',')
			}
		}
	}
	return append(bytes.TrimSuffix(line, []byte(",")), '}', '\n')
}
