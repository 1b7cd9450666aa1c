package intake

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tidegate/tidegate/gateway/decode"
)

// formatStateBytes covers the small buffers that a decoder of text or tables holds without asking.
const formatStateBytes = 32 << 10

// ErrMessagePack is the error for what Fluent Bit sends by default.
var ErrMessagePack = errors.New("MessagePack is not read here; in Fluent Bit's output, set `format json_lines`")

// Reader turns a whole body into records. It takes its memory from options.Memory.
type Reader func(body io.Reader, options decode.Options, out decode.Output) error

func isJSON(format decode.Format) bool { return format == "" || format == decode.FormatJSON }

// ReaderOf gives nil for JSON, which an admission reads with a decoder that it keeps.
func ReaderOf(format decode.Format, noHeader bool) Reader {
	if isJSON(format) {
		return nil
	}
	return func(body io.Reader, options decode.Options, out decode.Output) error {
		if !options.Memory.Reserve(formatStateBytes) {
			return decode.ErrMemory
		}
		defer options.Memory.Release(formatStateBytes)
		options.Format, options.NoHeader, options.Whole = format, noHeader, true
		return decode.Read(body, options, out)
	}
}

// ErrCharset is the error for text in an encoding that is not known here.
var ErrCharset = errors.New("unknown charset in Content-Type; send UTF-8")

// InCharset is read for a body in the named character set. read may be nil, for JSON.
func InCharset(charset string, read Reader) (Reader, error) {
	if charset == "" || strings.HasSuffix(strings.ToLower(charset), "ascii") { // what claims to be ASCII and is not, is UTF-8
		return read, nil
	}
	text, err := htmlindex.Get(charset)
	switch {
	case err != nil || text == encoding.Replacement:
		return nil, ErrCharset
	case text == unicode.UTF8:
		return read, nil
	case read == nil:
		read = decode.Read
	}
	return func(body io.Reader, options decode.Options, out decode.Output) error {
		if !options.Memory.Reserve(formatStateBytes) {
			return decode.ErrMemory
		}
		defer options.Memory.Release(formatStateBytes)
		return read(transform.NewReader(body, unicode.BOMOverride(text.NewDecoder())), options, out)
	}, nil
}

// decodeMessage reads what came in one piece. json writes to out, and is kept from one message to the next.
func decodeMessage(data []byte, json *decode.JSON, options decode.Options, out decode.Output) error {
	if !isJSON(options.Format) {
		return decode.Message(data, options, out)
	}
	defer json.Reset()
	_, _ = json.Write(bytes.TrimRight(data, "\x00")) // Close returns its error too
	return json.Close()
}
