package query

import (
	"strings"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
)

type collected struct {
	strings.Builder
	ended bool
	err   error
}

func (c *collected) Rows(lines []byte, _ int) { c.Write(lines) }
func (c *collected) End(err error)            { c.ended, c.err = true, err }

func engineOf(t testing.TB, options Options) *Engine {
	t.Helper()
	e, err := NewEngine(options)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func add(t testing.TB, e *Engine, sql string, history *ringbuf.Batch) *collected {
	t.Helper()
	out := new(collected)
	q, err := Parse(sql)
	if err == nil {
		err = e.Add(sql, q, out, history)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// batchOf takes records separated by white space.
func batchOf(records string) *ringbuf.Batch {
	lines := strings.Fields(records)
	return &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(strings.Join(lines, "\n") + "\n"), Count: len(lines), Weight: 1}}}
}

func process(t testing.TB, e *Engine, records string) {
	t.Helper()
	if err := e.Process(t.Context(), batchOf(records)); err != nil {
		t.Fatal(err)
	}
}

// brief shortens the rows of windows in the first minute of 1970, and joins them with spaces.
func brief(rows string) string {
	return strings.NewReplacer(`"window_start":"1970-01-01T00:00:`, "", `"window_start":"1969-12-31T23:59:`, "-", `Z","window_end":"1970-01-01T00:00:`, "..", `Z"`, "", "\n", " ").
		Replace(strings.TrimSpace(rows))
}
