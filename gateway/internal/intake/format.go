package intake

import (
	"errors"
	"io"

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
		options.Format, options.NoHeader = format, noHeader
		return decode.Read(body, options, out)
	}
}
