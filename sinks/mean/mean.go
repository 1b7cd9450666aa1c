// Package mean prints the mean of a field over a lane's window zone, one line
// each time the window has moved by its step:
//
//	{"field":"price","mean":12.5,"count":998}
//
// count is how many records in the window have a number in that field; mean is
// null if none has. A record costs constant time, amortised.
//
// The window zone is the truth: records that it released, or that were never
// confirmed, do not count. After a failed write a retry may repeat lines, but
// counts no record twice.
package mean

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/linewriter"
)

// Mean is a [sinks.Processor] and [sinks.WindowReader] for one lane.
type Mean struct {
	path   field.Path
	fields *field.Set // of path alone

	window                   queue
	newestSeq                uint64 // of the last record in window
	sizeRecords, stepRecords int
	recordsSinceLine         int

	out     linewriter.Writer
	lines   bytes.Buffer
	encoder *json.Encoder // into lines
	line    line          // reused, as is mean, so that a line allocates nothing
	mean    float64
}

type line struct {
	Field string   `json:"field"`
	Mean  *float64 `json:"mean"`
	Count int      `json:"count"`
}

// New returns a processor that prints the mean of the field at fieldPath to out.
func New(fieldPath string, out io.Writer) (*Mean, error) {
	path, err := field.Parse(fieldPath)
	if err != nil {
		return nil, err
	}
	m := &Mean{path: path, fields: field.NewSet(path), out: linewriter.Writer{Out: out}}
	m.encoder = json.NewEncoder(&m.lines)
	m.encoder.SetEscapeHTML(false)
	return m, nil
}

// SeeWindow brings the values in line with the window zone. It reads the zone's
// records only if the last batch did not end up there.
func (m *Mean) SeeWindow(window sinks.Window) {
	m.sizeRecords, m.stepRecords = max(window.Size, 0), window.Step
	if window.Records == nil || len(window.Records.Runs) == 0 {
		m.window = queue{}
		return
	}
	records, last := window.Records.Len(), window.Records.Runs[len(window.Records.Runs)-1]
	if records <= m.window.length() && last.Seq+uint64(last.Count) == m.newestSeq+1 {
		m.window.keepLast(records)
		return
	}
	m.window = queue{}
	for record := range window.Records.Records() {
		m.slide(record)
	}
}

// Process moves the window over the batch, and prints a line at each step.
func (m *Mean) Process(_ context.Context, batch *ringbuf.Batch) error {
	sinceLine := m.recordsSinceLine
	for record := range batch.Records() {
		m.slide(record)
		if sinceLine++; sinceLine < m.stepRecords {
			continue
		}
		sinceLine = 0
		if err := m.print(); err != nil {
			return err
		}
	}
	if err := m.flush(); err != nil {
		return err
	}
	m.recordsSinceLine = sinceLine
	return nil
}

func (m *Mean) slide(record ringbuf.Record) {
	var one total
	if value, ok := m.fields.Find(record.Data)[0].Number(); ok {
		one = totalOf(value)
	}
	m.window.push(one)
	m.window.keepLast(m.sizeRecords)
	m.newestSeq = record.Seq
}

func (m *Mean) print() error {
	all := m.window.total()
	m.line = line{Field: m.path.String(), Count: all.count}
	if all.count > 0 {
		m.mean, m.line.Mean = all.mean(), &m.mean
	}
	if err := m.encoder.Encode(&m.line); err != nil || m.lines.Len() < linewriter.ChunkBytes {
		return err
	}
	return m.flush()
}

func (m *Mean) flush() error {
	defer m.lines.Reset()
	return m.out.WriteLines(m.lines.Bytes())
}
