package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// flaky records, but fails until a time.
type flaky struct {
	recorder
	backAt time.Time
}

func (f *flaky) Process(ctx context.Context, batch *ringbuf.Batch) error {
	if time.Now().Before(f.backAt) {
		return errors.New("down")
	}
	return f.recorder.Process(ctx, batch)
}

func withQuery(config Config, sql string, sink sinks.Processor) Config {
	config.Lanes, config.Queries.Initial = nil, []Query{{Name: "q", SQL: sql, Sinks: []Lane{{Name: "rows", Processor: sink}}}}
	return config
}

func laneNamed(t testing.TB, g *Gateway, name string) stats.Lane {
	t.Helper()
	lanes := g.Stats().Lanes
	i := slices.IndexFunc(lanes, func(l stats.Lane) bool { return l.Name == name })
	if i < 0 {
		t.Fatalf("no lane %q", name)
	}
	if l := lanes[i]; l.Received != l.Processed+totalShed(l)+l.Pending {
		t.Errorf("the ledger does not add up: %+v", l)
	}
	return lanes[i]
}

func TestQueryRowsOutlastAnOutageOrAreCounted(t *testing.T) {
	const batches, each = 100, 200
	for _, overflow := range []Overflow{OverflowShed, OverflowReject, OverflowSpool} {
		synctest.Test(t, func(t *testing.T) {
			sink := &flaky{backAt: time.Now().Add(30 * time.Second)}
			config := Config{Overflow: overflow, MaxMemoryBytes: 16 << 20, Queries: Queries{Options: queries.Options{KeptRows: 500}}}
			if overflow == OverflowSpool {
				config.DataDir, config.disk = "data", fakedisk.New(1)
			}
			g := start(t, withQuery(config, "SELECT * FROM events", sink))
			for i := 0; i < batches; time.Sleep(100 * time.Millisecond) {
				if _, err := g.Ingest(strings.NewReader(numbered(i*each, each, 100))); err == nil {
					i++
				}
			}
			time.Sleep(time.Minute)
			rows, status := laneNamed(t, g, "rows"), g.Stats().Queries.Sinks
			if rows.Received != batches*each || rows.Pending > 0 || status != (queries.SinkStatus{Sent: rows.Processed, Missed: totalShed(rows)}) {
				t.Errorf("%s: the ledger is %+v, and the query says %+v", overflow, rows, status)
			}
			if whole := sink.String() == numbered(0, batches*each, 100); whole != (overflow != OverflowShed) {
				t.Errorf("%s: the sink got %d rows, or got them out of order", overflow, rows.Processed)
			}
		})
	}
}

func TestAQuerysSinkResumesAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, sink := fakedisk.New(1), new(flaky)
		for round, outage := range []time.Duration{0, time.Hour, 0} {
			sink.backAt = time.Now().Add(outage)
			g := start(t, withQuery(onDisk(disk, nil), "SELECT sum(n) AS n FROM events [ROWS 2]", sink))
			ingest(t, g, numbered(3*round, 3, 0))
			if err := g.Close(); err != nil || totalShed(laneNamed(t, g, "rows")) > 0 {
				t.Errorf("round %d: error %v, ledger %+v", round, err, laneNamed(t, g, "rows"))
			}
		}
		if want := "{\"n\":1}\n{\"n\":5}\n{\"n\":9}\n{\"n\":13}\n"; sink.String() != want {
			t.Errorf("the sink got %q, want %q", sink.String(), want)
		}
	})
}

func TestShutdownGivesAQuerysLastRowsOrCountsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for outcome, sink := range map[string]sinks.Processor{
			"processed": new(recorder), "unconfirmed": hung,
			"refused": sinks.Func(func(context.Context, *ringbuf.Batch) error { panic("broken") }),
		} {
			g := start(t, withQuery(Config{}, "SELECT count(*) FROM events [RANGE 1h]", sink))
			ingest(t, g, numbered(0, 3, 0))
			err := g.Close()
			rows := laneNamed(t, g, "rows")
			if rows.Shed["processed"] = rows.Processed; err != nil || rows.Received != 1 || rows.Shed[outcome] != 1 {
				t.Errorf("error %v, and no row is %s: %+v", err, outcome, rows)
			}
		}
	})
}
