// Package telegraf turns Influx line protocol and Telegraf's JSON into one record for each metric.
package telegraf

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
)

const (
	bufferBytes    = 16 << 10
	lookAheadBytes = 256
	blanks         = " \t\r\n"
)

var (
	// A measurement may begin with a bracket too, but not like this.
	jsonStart     = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`)
	envelopeStart = regexp.MustCompile(`^\s*\{\s*"metrics"\s*:\s*\[`)
)

// Read decodes a body in either form. Timestamps of line protocol count in precision; a line without one gets now.
func Read(body io.Reader, precision time.Duration, now time.Time, options decode.Options, out decode.Output) error {
	if !options.Memory.Reserve(2 * bufferBytes) {
		return decode.ErrMemory
	}
	defer options.Memory.Release(2 * bufferBytes)
	source := bufio.NewReaderSize(&stickyReader{source: body}, bufferBytes)
	head, _ := source.Peek(lookAheadBytes) // an error comes again with the next read
	if !jsonStart.Match(head) {
		return readLines(source, precision, now, options, out)
	}
	var metrics io.Reader = struct{ io.Reader }{source} // without WriteTo, which would bring its own buffer
	if envelopeStart.Match(head) {
		metrics = &unwrapper{source: source}
	}
	decoder := decode.NewJSON(options, out)
	_, err := io.CopyBuffer(decoder, metrics, make([]byte, bufferBytes))
	return cmp.Or(err, decoder.Close())
}

// stickyReader repeats an error, which bufio.Reader.Peek would otherwise use up.
type stickyReader struct {
	source io.Reader
	err    error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}

// unwrapper blanks out the {"metrics": and } around arrays, which the JSON decoder then streams.
type unwrapper struct {
	source            *bufio.Reader
	depth             int
	prefixBytes       int // still to blank out
	awaitsBrace       bool
	inString, escaped bool
}

func (u *unwrapper) Read(p []byte) (int, error) {
	for i := range p {
		if u.depth == 0 && u.prefixBytes == 0 {
			if head, _ := u.source.Peek(lookAheadBytes); bytes.HasPrefix(head, []byte("{")) {
				if prefix := envelopeStart.Find(head); prefix != nil {
					u.prefixBytes, u.awaitsBrace = len(prefix)-1, true
				}
			}
		}
		c, err := u.source.ReadByte()
		if err != nil {
			return i, err
		}
		p[i] = u.pass(c)
	}
	return len(p), nil
}

func (u *unwrapper) pass(c byte) byte {
	switch {
	case u.prefixBytes > 0:
		if u.prefixBytes--; c != '\n' {
			return ' '
		}
	case u.escaped:
		u.escaped = false
	case u.inString:
		u.escaped, u.inString = c == '\\', c != '"' && c != '\n'
	case c == '"':
		u.inString = true
	case c == '{' || c == '[':
		u.depth++
	case u.depth > 0 && (c == '}' || c == ']'):
		u.depth--
	case c == '}' && u.awaitsBrace:
		u.awaitsBrace = false
		return ' '
	}
	return c
}
