package queries

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tidegate/tidegate/ringbuf"
)

type cappedMemory struct {
	mu                  sync.Mutex // queries run side by side
	usedBytes, maxBytes int
}

func (m *cappedMemory) Reserve(bytes int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.usedBytes+bytes > m.maxBytes {
		return false
	}
	m.usedBytes += bytes
	return true
}

func (m *cappedMemory) Release(bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usedBytes -= bytes
}

func newResults(rows, bytes int) *Results {
	r := &Results{limits: &limits{rows: rows}, state: Running}
	r.limits.bytes.Store(int64(bytes))
	return r
}

func numbered(first, count int) []byte {
	var lines []byte
	for n := first; n < first+count; n++ {
		lines = fmt.Appendf(lines, "{\"n\":%d}\n", n)
	}
	return lines
}

func TestEachRowIsReadOnceOrCountedAsMissed(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		maxRows, maxBytes, memory := 1+random.IntN(60), 100+random.IntN(4000), &cappedMemory{maxBytes: random.IntN(4000)}
		r := newResults(maxRows, maxBytes)
		r.limits.memory = memory
		var given, cursor int
		for range 200 {
			count := random.IntN(30)
			r.add(numbered(given, count))
			given += count
			if len(r.rows) > maxRows || r.heldBytes > maxBytes || r.heldBytes != memory.usedBytes {
				t.Fatalf("seed %d: %d rows of %d bytes, %d reserved", seed, len(r.rows), r.heldBytes, memory.usedBytes)
			}
			page := r.Read(uint64(cursor), 1+random.IntN(30))
			cursor += int(page.Missed)
			if got, want := string(bytes.Join(page.Rows, nil)), string(numbered(cursor, len(page.Rows))); got != want {
				t.Fatalf("seed %d: got %s, want %s", seed, got, want)
			}
			if cursor += len(page.Rows); page.Cursor != uint64(cursor) || page.More != (cursor < given) {
				t.Fatalf("seed %d: at %d of %d, the page is %+v", seed, cursor, given, page)
			}
		}
		if r.discard(); memory.usedBytes != 0 {
			t.Fatalf("seed %d: %d bytes stay reserved", seed, memory.usedBytes)
		}
	}
}

func TestALosslessSinkHoldsRowsAndThenTheQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, memory := registryWith(t, Options{KeptRows: 3}, []string{"SELECT n FROM events"}), &cappedMemory{maxBytes: 1 << 20}
		r.UseMemory(memory)
		sink := r.Results("q1").Subscribe("sink", true)
		process := func(first int) error {
			return r.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: numbered(first, 5), Count: 5, Weight: 1}}})
		}
		must(t, process(0))
		if page := sink.Read(0, 10); page.Missed > 0 || len(page.Rows) != 5 || process(5) == nil {
			t.Fatalf("with the sink behind, the page is %+v, or more records were taken", page)
		}
		sink.Settle(2, SinkStatus{Refused: 1})
		sink.Settle(0, SinkStatus{Sent: 2})
		must(t, process(5))
		_, _ = r.Remove("q1")
		if page := sink.Read(3, 10); page.Missed > 0 || len(page.Rows) != 7 || sink.Status() != (SinkStatus{Sent: 2, Refused: 1, Pending: 7}) {
			t.Errorf("the page is %+v, and the status %+v", page, sink.Status())
		}
		if sink.Close(); sink.Read(3, 10).Missed != 7 || sink.results.reservedBytes > 0 {
			t.Errorf("a deleted query keeps %d bytes", sink.results.reservedBytes)
		}
	})
}
