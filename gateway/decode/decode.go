// Package decode turns the bytes that senders send into records: valid JSON
// objects, one on each line.
//
// A decoder keeps these invariants:
//
//   - Every record is valid by RFC 8259 and is valid UTF-8. One that arrives on
//     one line keeps its bytes; one that spans lines is compacted.
//   - However the input is split into writes, the same records and errors come
//     out in the same order, each record as soon as it is known to be one.
//   - Input that is skipped is reported.
//   - Time is linear in the input. Between writes, a decoder holds no buffer but
//     that of an unfinished record.
package decode

import (
	"errors"
	"math"
)

const (
	defaultMaxRecordBytes = 1 << 20
	defaultMaxDepth       = 128

	// indentedSizeFactor is how many times the record limit a multi-line record
	// may take up before it is compacted.
	indentedSizeFactor = 4
)

// ErrMemory is returned when [Memory] refuses bytes that the decoder needs.
var ErrMemory = errors.New("no memory left to hold a record; send again later or raise --max-memory")

// Options holds a decoder's settings and limits.
type Options struct {
	// Format is for [Read] and [File]; empty means JSON, or what a file's name says.
	Format Format
	// NoHeader makes every row of a table a record, with the columns c1, c2 and so on.
	NoHeader bool
	// MaxRecordBytes limits a record, without its newline; 0 means 1 MiB.
	// A multi-line record may be four times as large before it is compacted.
	MaxRecordBytes int
	// MaxDepth limits nesting, the record itself being level 1; 0 means 128.
	MaxDepth int
	// Quote makes JSON keep broken input for [TextOf], and so report it only at its end. Other formats always do.
	Quote bool
	// Whole says that the input has an end, so that a table's first rows can wait for more to show what its columns hold.
	Whole bool
	// Columns, if set, has been given the whole table by [Survey], or other tables with the same columns.
	Columns *Columns
	// Notice, if set, hears of a column or a header that could be read in two ways.
	Notice func(string)
	// Memory accounts for the decoder's buffers; nil means no limit.
	Memory Memory
}

func (o Options) withDefaults() Options {
	if o.MaxRecordBytes <= 0 {
		o.MaxRecordBytes = defaultMaxRecordBytes
	}
	o.MaxRecordBytes = min(o.MaxRecordBytes, math.MaxInt/(2*indentedSizeFactor))
	if o.MaxDepth <= 0 {
		o.MaxDepth = defaultMaxDepth
	}
	return o
}

// Memory is asked before a decoder holds bytes of its own: an unfinished
// record, or an output block of more than 4 KiB.
type Memory interface {
	Reserve(bytes int) bool
	Release(bytes int)
}

// Output receives what a decoder finds, in input order.
type Output interface {
	// Records receives count one-line JSON objects, each ending in '\n'. The
	// bytes are valid only during the call and must not be changed. An error
	// stops decoding and is returned as it is.
	Records(lines []byte, count int) error
	// Invalid receives the 1-based line where a broken record began.
	Invalid(line int, err error)
}
