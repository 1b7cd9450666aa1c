package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/tidegate/tidegate/gateway/decode/internal/syslog"
	"github.com/tidegate/tidegate/gateway/decode/internal/table"
)

const messagePrefix, messageSuffix = `{"message":`, "}\n"

var errUnfinishedLine = errors.New("input broke off inside a line; send it again")

// linesDecoder makes a record of each line of plain text, or each syslog message.
type linesDecoder struct {
	opts   Options
	out    Output
	source io.Reader
	err    error

	line         int
	held         buffer // a line that is longer than one read
	block        buffer
	blockRecords int
}

func readLines(r io.Reader, opts Options, out Output) error {
	d := &linesDecoder{opts: opts.withDefaults(), out: out, source: asUTF8(r)}
	text := bufio.NewReader(d)
	var err error
	for err == nil && d.err == nil {
		err = d.takeLine(text)
	}
	if d.flush(); errors.Is(err, io.EOF) {
		return d.err
	}
	return cmp.Or(d.err, err)
}

// Read gives out what is ready before it waits for input.
func (d *linesDecoder) Read(p []byte) (int, error) {
	if d.flush(); d.err != nil {
		return 0, d.err
	}
	return d.source.Read(p)
}

func (d *linesDecoder) takeLine(text *bufio.Reader) error {
	defer d.held.free(d.opts.Memory)
	d.line++
	next := func() ([]byte, error) { return text.ReadSlice('\n') }
	if d.opts.Format == FormatSyslog {
		if counted := countedFrame(text); counted != nil {
			next = counted
		}
	}
	for size := 0; ; {
		piece, err := next()
		more := errors.Is(err, bufio.ErrBufferFull)
		if size += len(piece); more || size > len(piece) {
			piece = piece[:min(len(piece), d.opts.MaxRecordBytes-len(d.held.bytes))]
			if !d.held.grow(len(d.held.bytes)+len(piece), 0, d.opts.Memory) {
				return ErrMemory
			}
			d.held.bytes = append(d.held.bytes, piece...)
			piece = d.held.bytes
		}
		switch {
		case more:
			continue
		case size > d.opts.MaxRecordBytes:
			d.report(tooLarge(d.opts.MaxRecordBytes), piece)
		case err == nil || errors.Is(err, io.EOF):
			d.wrap(bytes.TrimRight(piece, "\r\n"))
		case size > 0:
			d.report(errUnfinishedLine, piece)
		}
		return err
	}
}

func (d *linesDecoder) wrap(line []byte) {
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	size := len(messagePrefix) + table.StringBytes(line) + len(messageSuffix)
	var parsed []byte
	if d.opts.Format == FormatSyslog {
		parsed = append(syslog.Append(make([]byte, 0, size+200), string(line), time.Now()), '\n')
		size = len(parsed)
	}
	if size-len("\n") > d.opts.MaxRecordBytes {
		d.report(tooLarge(d.opts.MaxRecordBytes), line)
		return
	}
	if len(d.block.bytes)+size > smallBlockBytes {
		d.flush()
	}
	if !d.block.grow(max(size, smallBlockBytes), smallBlockBytes, d.opts.Memory) {
		d.err = cmp.Or(d.err, ErrMemory)
		return
	}
	if d.block.bytes = append(d.block.bytes, parsed...); parsed == nil {
		d.block.bytes = append(table.AppendString(append(d.block.bytes, messagePrefix...), line), messageSuffix...)
	}
	d.blockRecords++
}

func (d *linesDecoder) report(cause error, text []byte) {
	if d.flush(); d.err == nil {
		d.out.Invalid(d.line, Quote(cause, text))
	}
}

func (d *linesDecoder) flush() {
	if d.blockRecords > 0 && d.err == nil {
		d.err = d.out.Records(d.block.bytes, d.blockRecords)
	}
	d.block.free(d.opts.Memory)
	d.blockRecords = 0
}
