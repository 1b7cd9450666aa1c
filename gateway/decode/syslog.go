package decode

import (
	"bufio"
	"bytes"
	"io"
	"time"

	"github.com/tidegate/tidegate/gateway/decode/internal/syslog"
)

// Message decodes what has come in one piece, as a datagram has. For syslog that is one record, whatever its line breaks.
func Message(data []byte, opts Options, out Output) error {
	if opts.Whole = true; opts.Format != FormatSyslog {
		return Read(bytes.NewReader(data), opts, out)
	}
	if len(bytes.Trim(data, " \t\r\n\x00")) == 0 {
		return nil
	}
	record := syslog.Append(make([]byte, 0, len(data)+200), string(data), time.Now())
	if limit := opts.withDefaults().MaxRecordBytes; len(record) > limit {
		out.Invalid(1, Quote(tooLarge(limit), data))
		return nil
	}
	return out.Records(append(record, '\n'), 1)
}

// countedFrame takes a length off the front, as in "57 <14>1 …" (RFC 6587), and returns what reads that many bytes in pieces.
// It is nil if there is none. Like ReadSlice, next gives [bufio.ErrBufferFull] while more is to come.
func countedFrame(text *bufio.Reader) (next func() ([]byte, error)) {
	const mostDigits = 9
	length, digits := 0, 0
	for ; digits < mostDigits; digits++ {
		head, err := text.Peek(digits + 1)
		if err != nil || head[digits]-'0' > 9 {
			break
		}
		length = 10*length + int(head[digits]-'0')
	}
	if length == 0 {
		return nil
	}
	if head, _ := text.Peek(digits + 1); !bytes.HasSuffix(head, []byte(" ")) {
		return nil
	}
	if head, _ := text.Peek(digits + 2); !bytes.HasSuffix(head, []byte(" <")) {
		return nil
	}
	_, _ = text.Discard(digits + 1)
	return func() ([]byte, error) {
		piece, err := text.Peek(min(length, text.Size()))
		_, _ = text.Discard(len(piece))
		if length -= len(piece); err == io.EOF {
			err = io.ErrUnexpectedEOF
		} else if err == nil && length > 0 {
			err = bufio.ErrBufferFull
		}
		return piece, err
	}
}
