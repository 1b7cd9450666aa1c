package queries

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

type cappedMemory struct{ usedBytes, maxBytes int }

func (m *cappedMemory) Reserve(bytes int) bool {
	if m.usedBytes+bytes > m.maxBytes {
		return false
	}
	m.usedBytes += bytes
	return true
}

func (m *cappedMemory) Release(bytes int) { m.usedBytes -= bytes }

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
			if got, want := string(runOf(page).Lines), string(numbered(cursor, len(page.Rows))); got != want {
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

func forwardTo(r *Results, sink sinks.Func) *forwarder {
	return startForwarder(r, sink, Options{SinkTimeout: time.Minute}, zerolog.Nop())
}

func TestSinkGetsWhatIsKeptInOrderAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, back, calls := newResults(10, 1<<20), time.Now().Add(time.Minute), 0
		var got strings.Builder
		f := forwardTo(r, func(_ context.Context, batch *ringbuf.Batch) error {
			switch calls++; {
			case time.Now().Before(back):
				return errors.New("down")
			case batch.Len() > 3:
				return sinks.ErrTooLarge
			}
			got.Write(batch.Runs[0].Lines)
			return nil
		})
		r.add(numbered(0, 8))
		synctest.Wait()
		r.add(numbered(8, 7))
		<-time.After(2 * time.Minute)
		r.add(numbered(15, 1))
		r.end(Finished, "")
		if err := f.close(); err != nil || got.String() != string(numbered(5, 11)) || f.status() != (SinkStatus{Sent: 11, Missed: 5}) || calls > 40 {
			t.Errorf("error %v, %d calls, %+v, got %s", err, calls, f.status(), &got)
		}
	})
}

func TestCloseGivesUpOnAHungSink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newResults(10, 1<<20), time.Now()
		f := forwardTo(r, func(ctx context.Context, _ *ringbuf.Batch) error {
			<-ctx.Done()
			return ctx.Err()
		})
		r.add(numbered(0, 2))
		r.end(Finished, "")
		if err := f.close(); err != nil || time.Since(began) != flushGrace || f.status().Sent != 0 {
			t.Errorf("error %v after %v, %+v", err, time.Since(began), f.status())
		}
	})
}

func TestASinksPanicRefusesItsRows(t *testing.T) {
	results := newResults(100, 1<<20)
	f := forwardTo(results, func(context.Context, *ringbuf.Batch) error { panic("broken") })
	results.add(numbered(0, 3))
	results.end(Finished, "")
	if err := f.close(); err != nil || f.status() != (SinkStatus{Refused: 3}) {
		t.Errorf("status %+v, error %v", f.status(), err)
	}
}
