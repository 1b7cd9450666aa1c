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
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/linewriter"
)

// checkAfterRecords is how many records may lack the field before that is reported.
const checkAfterRecords = 1000

// Mean is a [sinks.Processor] and [sinks.WindowReader] for one lane.
type Mean struct {
	path   field.Path
	fields *field.Set // of path alone

	window                   queue
	newestSeq                uint64 // of the last record in window
	sizeRecords, stepRecords int
	recordsSinceLine         int

	// reading lets Close, which may overlap a Process that hangs in a write, use fields.
	reading     sync.Mutex
	onMissing   func(error) // nil once the check is made
	recordsRead int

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

// OnMissingField has report called once if none of the first 1,000 records has
// the field, or none of fewer by Close. The error lists the fields seen.
// Call it before the first record.
func (m *Mean) OnMissingField(report func(error)) { m.onMissing = report }

// Close reports a missing field, if that is still due.
func (m *Mean) Close() error {
	m.reading.Lock()
	defer m.reading.Unlock()
	m.checkField()
	return nil
}

func (m *Mean) checkField() {
	if report := m.onMissing; report != nil {
		m.onMissing = nil
		if err := m.fields.Check(); err != nil {
			report(err)
		}
	}
}

func (m *Mean) read(record []byte) (float64, bool) {
	if m.recordsRead < checkAfterRecords { // from then on Close leaves fields alone
		m.reading.Lock()
		defer m.reading.Unlock()
		if m.recordsRead++; m.recordsRead == checkAfterRecords {
			defer m.checkField()
		}
	}
	return m.fields.Find(record)[0].Number()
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
	if value, ok := m.read(record.Data); ok {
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
