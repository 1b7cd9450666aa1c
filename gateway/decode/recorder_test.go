package decode

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"
)

// recorder is an Output that checks the contract of each call and notes it.
type recorder struct {
	t        *testing.T
	events   []string // records, and "!LINE" for errors
	messages []string
	calls    int
	err      error
}

func (r *recorder) Records(lines []byte, count int) error {
	r.calls++
	if count == 0 || bytes.Count(lines, []byte("\n")) != count || lines[len(lines)-1] != '\n' {
		r.t.Fatalf("%q is not %d lines", lines, count)
	}
	for line := range bytes.Lines(lines) {
		if line[0] != '{' || !json.Valid(line) || !utf8.Valid(line) || bytes.ContainsRune(line, '\r') {
			r.t.Fatalf("%q is no record", line)
		}
		r.events = append(r.events, string(line[:len(line)-1]))
	}
	return r.err
}

func (r *recorder) Invalid(line int, err error) {
	r.events = append(r.events, "!"+strconv.Itoa(line))
	r.messages = append(r.messages, err.Error())
}

func (r *recorder) mustEqual(t *testing.T, split *recorder) {
	t.Helper()
	if !slices.Equal(r.events, split.events) || !slices.Equal(r.messages, split.messages) {
		t.Fatalf("whole: %q %q\nsplit: %q %q", r.events, r.messages, split.events, split.messages)
	}
}

type budget struct{ limitBytes, usedBytes int }

func (b *budget) Reserve(size int) bool {
	if size > b.limitBytes-b.usedBytes {
		return false
	}
	b.usedBytes += size
	return true
}

func (b *budget) Release(size int) { b.usedBytes -= size }

// write also checks that the decoder neither changes nor keeps its input.
func write(t *testing.T, d *JSON, piece string) {
	t.Helper()
	p := []byte(piece)
	if n, err := d.Write(p); n != len(p) || err != nil || string(p) != piece {
		t.Fatalf("Write(%q) = %d, %v and left %q", piece, n, err, p)
	}
	clear(p)
}

func decodePieces(t *testing.T, opts Options, pieces ...string) *recorder {
	t.Helper()
	out, memory := &recorder{t: t}, &budget{limitBytes: math.MaxInt}
	opts.Memory, opts.Quote = memory, len(pieces)%2 == 0 // which must change no event
	d := NewJSON(opts, out)
	for _, piece := range pieces {
		write(t, d, piece)
	}
	if err := d.Close(); err != nil || memory.usedBytes != 0 {
		t.Fatalf("Close() = %v with %d bytes still reserved", err, memory.usedBytes)
	}
	return out
}

func chunks(input string, size int) []string {
	var pieces []string
	for piece := range slices.Chunk([]byte(input), size) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

// counter is an Output that does not allocate.
type counter struct {
	records, invalid int
	last             []byte
}

func (c *counter) Records(lines []byte, count int) error {
	c.records += count
	c.last = lines
	return nil
}

func (c *counter) Invalid(int, error) { c.invalid++ }
