package telegraf

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/convert"
)

func readLines(body io.Reader, precision time.Duration, now time.Time, options decode.Options, out decode.Output) error {
	data, err := convert.ReadAll(body, options.Memory)
	defer options.Memory.Release(cap(data))
	if err != nil {
		return err
	}
	w := convert.NewWriter(options, out)
	defer w.Close()
	// Lines that a broken entry ran over are read singly, or many open quotes would take quadratic time.
	singleUntil := 0
	for at, line := 0, 1; at < len(data); {
		rest := data[at:]
		first, _, _ := bytes.Cut(rest, []byte("\n"))
		entry := first
		if text := bytes.TrimLeft(first, blanks); len(text) > 0 && text[0] != '#' {
			size, closed := len(first), false
			if at >= singleUntil {
				size, closed = entrySize(rest)
			}
			if closed {
				entry = rest[:size]
			}
			if len(entry) > options.MaxRecordBytes {
				w.Fail(w.TooLarge)
			} else if err := writeMetric(w, asText(bytes.Trim(entry, blanks)), precision, now); err != nil {
				w.Fail(fmt.Errorf("not line protocol: %.200s", err))
				entry = first
			}
			if len(entry) < size {
				singleUntil = at + bytes.LastIndexByte(rest[:size], '\n')
			}
			if err := w.Finish(line, entry); err != nil {
				return err
			}
		}
		at += len(entry) + 1
		line += bytes.Count(entry, []byte("\n")) + 1
	}
	return nil
}

// entrySize finds the first newline outside a string field. If a string does not end as one must, it stops there.
func entrySize(data []byte) (size int, closed bool) {
	inFields, inString := false, false
	for i := len(data) - len(bytes.TrimLeft(data, blanks)); i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\' && i+1 < len(data) && data[i+1] != '\n':
			i++
		case inString:
			if inString = c != '"'; !inString && i+1 < len(data) && strings.IndexByte(","+blanks, data[i+1]) < 0 {
				return i, false
			}
		case c == '\n':
			return i, true
		case c == ' ':
			inFields = true
		case inFields && c == '=' && i+1 < len(data) && data[i+1] == '"':
			inString = true
			i++
		}
	}
	return len(data), !inString
}
