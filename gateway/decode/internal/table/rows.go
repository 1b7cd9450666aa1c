// Package table finds the rows, the header and the values in CSV text.
package table

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

const (
	separators = "\t;,|" // in order of preference
	readBytes  = 4096
)

// The problems that a [Row] can have.
var (
	ErrTooLarge = errors.New("row is too large")
	errCut      = errors.New("input broke off inside a row; send it again")
	errQuote    = errors.New(`quoted cell is not closed where it should end; end it with " and write a quote inside it as ""`)
)

// Row is the text of one row. With a problem, it is the start of the row's first line.
type Row struct {
	Text    []byte
	Line    int
	Problem error
}

// Reader cuts text into rows. It does so ahead of encoding/csv, which has no
// size limit and cannot go back to the line after a quote that never closes.
type Reader struct {
	Source      io.Reader
	Separator   rune // 0 while it is unknown
	MaxRowBytes int
	// Hold is told the size that the buffer is about to take, and may refuse it.
	Hold func(bytes int) error
	// Shrunk is told when the buffers that a long row needed are given up.
	Shrunk func()

	buffer     []byte
	start      int // of the next row in buffer
	linesDone  int
	afterCR    bool
	width      int // separators in the last row that had any
	rereadLine int // lines before it are being read again, and may not open a multi-line row
	err        error

	comments    int // above the header
	lastComment Row

	cleaned []byte
	source  bytes.Reader
	lines   *bufio.Reader
	parser  *csv.Reader
}

type quoting uint8

const (
	atCellStart quoting = iota
	inPlainCell
	inQuotes
	afterQuote
	afterQuoteAndSpace
	broken
)

func (q quoting) next(c byte, isSeparator bool) quoting {
	switch {
	case q == broken:
		return broken
	case q == inQuotes && c == '"':
		return afterQuote
	case q == inQuotes, c == '"' && (q == atCellStart || q == afterQuote):
		return inQuotes
	case isSeparator, q == atCellStart && isBlank(c):
		return atCellStart
	case q == atCellStart || q == inPlainCell:
		return inPlainCell
	case isBlank(c):
		return afterQuoteAndSpace
	}
	return broken
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func (r *Reader) isSeparator(c byte) bool {
	if r.Separator == 0 {
		return strings.IndexByte(separators, c) >= 0
	}
	return rune(c) == r.Separator
}

// Next returns a row that is valid until the next call, or io.EOF.
func (r *Reader) Next() (Row, error) {
	if r.afterCR && r.has(0) && r.buffer[r.start] == '\n' {
		r.start++
	}
	r.afterCR = false
	if !r.has(0) {
		return Row{}, r.err
	}
	row := Row{Line: r.linesDone + 1}
	span := r.scan(row.Line < r.rereadLine)
	if r.start+span.size == len(r.buffer) && r.err != nil && !errors.Is(r.err, io.EOF) {
		r.start, row.Text, row.Problem = len(r.buffer), r.buffer[r.start:], errCut
		return row, nil
	}
	switch {
	case span.size > r.MaxRowBytes && span.breaks == 0:
		row.Problem = ErrTooLarge
	case span.size > r.MaxRowBytes:
		row.Problem = errors.Join(ErrTooLarge, errQuote)
	case span.misquoted:
		row.Problem = errQuote
	default:
		row.Text = r.buffer[r.start : r.start+span.size]
		r.start += span.size
		r.linesDone += span.breaks
		r.width = cmp.Or(span.separators, r.width)
		r.skipLine()
		return row, nil
	}
	r.rereadLine = max(r.rereadLine, row.Line+span.breaks)
	if span.misquoted && r.Separator == '\t' { // most that write TSV know no quoting
		if line, whole := r.firstLine(); whole {
			row.Text, row.Problem = withQuotesAsText(line), nil
			r.skipLine()
			return row, nil
		}
	}
	row.Text = r.skipLine()
	return row, nil
}

// span is how far a row reaches.
type span struct {
	size, breaks, separators int
	misquoted                bool
}

func (r *Reader) scan(oneLine bool) (s span) {
	state, watch := atCellStart, quoteWatch{wanted: r.width, tabs: r.Separator == '\t'}
	for ; state != broken && s.size <= r.MaxRowBytes && r.has(s.size); s.size++ {
		c := r.buffer[r.start+s.size]
		if c == '\r' || c == '\n' {
			if state != inQuotes || oneLine {
				break
			}
			if watch.endLine() && r.Separator == '\t' {
				break
			}
			if c == '\r' || r.buffer[r.start+s.size-1] != '\r' {
				s.breaks++
			}
		}
		isSeparator := r.isSeparator(c)
		watch.see(c, isSeparator, state == inQuotes)
		state = state.next(c, isSeparator)
	}
	swallowsCells := watch.endLine()
	s.separators = watch.inRow
	s.misquoted = state == inQuotes || state == broken || swallowsCells && r.Separator == '\t' || s.breaks > 0 && watch.swallowedRows()
	return s
}

// firstLine is the next line, if it has ended within the limit.
func (r *Reader) firstLine() (line []byte, whole bool) {
	size := 0
	for size <= r.MaxRowBytes && r.has(size) && r.buffer[r.start+size] != '\r' && r.buffer[r.start+size] != '\n' {
		size++
	}
	return r.buffer[r.start : r.start+size], size <= r.MaxRowBytes && (r.has(size) || errors.Is(r.err, io.EOF))
}

// skipLine returns a copy of the start of what it skips.
func (r *Reader) skipLine() (skipped []byte) {
	r.linesDone++
	for r.has(0) {
		c := r.buffer[r.start]
		r.start++
		if r.afterCR = c == '\r'; r.afterCR || c == '\n' {
			break
		}
		if len(skipped) < readBytes {
			skipped = append(skipped, c)
		}
	}
	return skipped
}

// has reads until the byte at offset from start is there, or cannot be.
func (r *Reader) has(offset int) bool { return r.start+offset < len(r.buffer) || r.fill(offset) }

func (r *Reader) fill(offset int) bool {
	if r.start == len(r.buffer) && cap(r.buffer) > readBytes {
		r.buffer, r.start, r.cleaned, r.parser = nil, 0, nil, nil
		r.source.Reset(nil)
		r.Shrunk()
	}
	for r.err == nil && r.start+offset >= len(r.buffer) {
		if len(r.buffer) == cap(r.buffer) {
			rest, room := r.buffer[r.start:], r.buffer[:0]
			if size := max(readBytes, 2*len(rest)); size > cap(room) {
				if r.err = r.Hold(size); r.err != nil {
					break
				}
				room = make([]byte, 0, size)
			}
			room = append(room, rest...)
			r.buffer, r.start = room, 0
		}
		var n int
		n, r.err = r.Source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
		r.buffer = r.buffer[:len(r.buffer)+n]
	}
	return r.start+offset < len(r.buffer)
}

// Cells splits a row and drops the spaces round its cells. The slice is valid
// until the next call.
func (r *Reader) Cells(text []byte, separator rune) ([]string, error) {
	cleaned, kept, state := r.cleaned[:0], 0, atCellStart
	for _, c := range text {
		isSeparator := rune(c) == separator
		state = state.next(c, isSeparator)
		switch {
		case state == atCellStart && isSeparator:
			cleaned = append(cleaned[:kept], c)
			kept = len(cleaned)
		case state == inQuotes || !isBlank(c):
			cleaned = append(cleaned, c)
			kept = len(cleaned)
		case state == inPlainCell:
			cleaned = append(cleaned, c)
		}
	}
	r.cleaned = cleaned
	if state == inQuotes || state == broken {
		return nil, errQuote
	}
	if kept == 0 {
		return nil, nil
	}
	r.source.Reset(cleaned[:kept])
	if r.parser == nil {
		r.lines = bufio.NewReader(&r.source)
		r.parser = csv.NewReader(r.lines)
		r.parser.FieldsPerRecord, r.parser.LazyQuotes, r.parser.ReuseRecord = -1, true, true
	}
	r.lines.Reset(&r.source)
	r.parser.Comma = separator
	return r.parser.Read()
}

// Used is cells without the empty ones at its end.
func Used(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
