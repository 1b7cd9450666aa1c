// Package convert holds what the readers of other protocols share: a body in
// reserved memory, and a writer whose records are valid JSON within the limits.
package convert

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/units"
)

const (
	pieceBytes      = 1 << 10
	escapeFactor    = 6  // a byte may become \u0000
	scalarBytes     = 40 // a number with its punctuation
	firstBlockBytes = 16 << 10
)

// Writer builds one record at a time. After a problem, it ignores all until Finish.
type Writer struct {
	options decode.Options
	out     decode.Output
	record  []byte
	depth   int
	problem error
	starved bool

	TooLarge, TooDeep error
	// WastedBytes were written for records that then failed.
	WastedBytes int
}

// NewWriter needs the limits and the Memory of options to be set. Call Close when done.
func NewWriter(options decode.Options, out decode.Output) *Writer {
	return &Writer{
		options: options, out: out,
		TooLarge: fmt.Errorf("record is over --max-record (%s); send smaller records or raise the limit", units.Bytes(options.MaxRecordBytes)),
		TooDeep:  fmt.Errorf("record is nested deeper than --max-depth (%d); flatten it or raise the limit", options.MaxDepth),
	}
}

// Close releases the writer's memory.
func (w *Writer) Close() { w.options.Memory.Release(cap(w.record)) }

// Fail gives up the record. The first cause counts.
func (w *Writer) Fail(cause error) {
	if w.problem == nil {
		w.problem = cause
	}
}

// Failed reports whether the record has been given up.
func (w *Writer) Failed() bool { return w.problem != nil }

// Finish delivers the record, or reports it as invalid at line, with its source or else what there is of it. An error ends the request.
func (w *Writer) Finish(line int, source []byte) error {
	if len(w.record) > w.options.MaxRecordBytes {
		w.Fail(w.TooLarge)
	}
	record, problem := w.record, w.problem
	w.record, w.problem, w.depth = w.record[:0], nil, 0
	switch {
	case w.starved:
		return decode.ErrMemory
	case problem != nil:
		w.WastedBytes += len(record)
		if source == nil {
			source = record
		}
		w.out.Invalid(line, decode.Quote(problem, source))
		return nil
	}
	return w.out.Records(append(record, '\n'), 1)
}

func (w *Writer) makeRoom(size int) bool {
	if len(w.record) > w.options.MaxRecordBytes {
		w.Fail(w.TooLarge)
	}
	if w.problem == nil && !grow(&w.record, size, w.options.Memory) {
		w.problem, w.starved = decode.ErrMemory, true
	}
	return w.problem == nil
}

// beginItem makes room for a scalar, and writes the comma before it if one is due.
func (w *Writer) beginItem() bool {
	if !w.makeRoom(scalarBytes) {
		return false
	}
	if n := len(w.record); n > 0 && w.record[n-1] != '{' && w.record[n-1] != '[' && w.record[n-1] != ':' {
		w.record = append(w.record, ',')
	}
	return true
}

// Begin opens an object or an array with its bracket.
func (w *Writer) Begin(bracket byte) {
	if w.depth++; w.depth > w.options.MaxDepth {
		w.Fail(w.TooDeep)
	}
	if w.beginItem() {
		w.record = append(w.record, bracket)
	}
}

// End closes what Begin opened.
func (w *Writer) End(bracket byte) {
	if w.depth--; w.makeRoom(scalarBytes) {
		w.record = append(w.record, bracket)
	}
}

// Key writes the name of the value that follows.
func (w *Writer) Key(name string) *Writer {
	if w.Text(name); w.makeRoom(1) {
		w.record = append(w.record, ':')
	}
	return w
}

// Text writes a string, with U+FFFD for bytes that are not UTF-8.
func (w *Writer) Text(text string) {
	if !w.beginItem() {
		return
	}
	w.record = append(w.record, '"')
	// In pieces, so that room for the worst escaping stays small.
	for text != "" {
		size := min(len(text), pieceBytes)
		for size < min(len(text), pieceBytes+utf8.UTFMax) && !utf8.RuneStart(text[size]) {
			size++
		}
		if !w.makeRoom(escapeFactor*size + scalarBytes) {
			return
		}
		start := len(w.record)
		w.record = gjson.AppendJSONString(w.record, text[:size])
		w.record = append(w.record[:start], w.record[start+1:len(w.record)-1]...) // without its quotes
		text = text[size:]
	}
	w.record = append(w.record, '"')
}

// Literal writes a JSON number, true, false or null.
func (w *Writer) Literal(text string) {
	if w.beginItem() {
		w.record = append(w.record, text...)
	}
}

// Float writes a number, or "NaN", "Infinity" or "-Infinity", for which JSON has none.
func (w *Writer) Float(value float64) {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		w.Text("NaN")
	case math.IsInf(value, 1):
		w.Text("Infinity")
	case math.IsInf(value, -1):
		w.Text("-Infinity")
	case size != 0 && (size < 1e-6 || size >= 1e21):
		w.Literal(strconv.FormatFloat(value, 'e', -1, 64))
	default:
		w.Literal(strconv.FormatFloat(value, 'f', -1, 64))
	}
}

// MarkedFloat is Float with a fraction or an exponent, which tells it from an integer.
func (w *Writer) MarkedFloat(value float64) {
	if value == math.Trunc(value) && math.Abs(value) < 1e21 {
		w.Literal(strconv.FormatFloat(value, 'f', 1, 64))
	} else {
		w.Float(value)
	}
}

// Seconds writes nanoseconds as seconds, with every digit kept.
func (w *Writer) Seconds(nanoseconds int64) {
	if !w.beginItem() {
		return
	}
	size := uint64(nanoseconds)
	if nanoseconds < 0 {
		w.record, size = append(w.record, '-'), -size
	}
	w.record = strconv.AppendUint(w.record, size/1e9, 10)
	if fraction := size % 1e9; fraction > 0 {
		point := len(w.record)
		for fraction += 1e9; fraction%10 == 0; { // the leading 1 keeps the zeros after it
			fraction /= 10
		}
		w.record = strconv.AppendUint(w.record, fraction, 10)
		w.record[point] = '.'
	}
}

// ReadAll reads body into reserved memory. The caller releases cap(data), after an error too.
func ReadAll(body io.Reader, memory decode.Memory) (data []byte, err error) {
	for grow(&data, 1, memory) {
		n, err := body.Read(data[len(data):cap(data)])
		if data = data[:len(data)+n]; err == io.EOF {
			return data, nil
		} else if err != nil {
			return data, err
		}
	}
	return data, decode.ErrMemory
}

// grow makes room for size more bytes in a buffer whose capacity is reserved.
func grow(buffer *[]byte, size int, memory decode.Memory) bool {
	old := *buffer
	if len(old)+size <= cap(old) {
		return true
	}
	capacity := max(len(old)+size, cap(old)+cap(old)/2, firstBlockBytes)
	if !memory.Reserve(capacity) {
		return false
	}
	*buffer = append(make([]byte, 0, capacity), old...)
	memory.Release(cap(old))
	return true
}
