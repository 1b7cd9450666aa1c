package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// paced is a job that does 1,000 records a second.
func paced(next sinks.Processor) sinks.Func {
	return func(ctx context.Context, batch *ringbuf.Batch) error {
		time.Sleep(time.Duration(batch.Len()) * time.Millisecond)
		return next.Process(ctx, batch)
	}
}

// overload offers 3,000 records a second for ten seconds, of which one in ten is an error from a small tenant.
func overload(t *testing.T, g *Gateway) (rejected uint64) {
	request := `{"level":"error","tenant":"small"}` + "\n" + strings.Repeat(`{"tenant":"big","_weight":2 }`+"\n", 8) + "{}\n"
	for range 1000 {
		if _, err := g.Ingest(strings.NewReader(strings.Repeat(request, 3))); errors.Is(err, ErrRejected) {
			rejected += 30
		} else if err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(time.Minute)
	checkLedger(t, g.Stats())
	return rejected
}

func TestRulesCombineAndKeepTheirCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, kept := new(recorder), new(recorder)
		g := start(t, Config{
			Priorities: []string{"level=error"}, FairBy: "tenant", Shed: ShedSample,
			Lanes: []Lane{{Name: "job", Processor: paced(got), ShedTo: kept}},
		})
		overload(t, g)
		weights := map[string]float64{}
		for line := range strings.Lines(got.String()) {
			record := struct {
				Tenant string
				Weight float64 `json:"_weight"`
			}{Weight: 1}
			if err := json.Unmarshal([]byte(line), &record); err != nil || strings.Count(line, "_weight") > 1 {
				t.Fatalf("%s: %v", line, err)
			}
			weights[record.Tenant] += record.Weight
		}
		if weights["small"] != 3000 || math.Abs(weights["big"]/48_000-1) > 0.1 || math.Abs(weights[""]/3000-1) > 0.1 {
			t.Errorf("the weighted counts are %v", weights)
		}
		lane := g.Stats().Lanes[0]
		shed := totalShed(lane)
		if lane.Priorities[0] != (stats.Class{Name: "level=error", Received: 3000, Processed: 3000, Shed: 0}) || lane.Priorities[1].Shed != shed || shed < 18_000 ||
			lane.TopKeys[0].Name != "big" || lane.TopKeys[0].Received != 24_000 || lane.Sampling.Sampled < shed*99/100 {
			t.Errorf("the counts are %+v", lane.Rules)
		}
		if lane.ShedTo.Written != shed || uint64(strings.Count(kept.String(), "\n")) != shed {
			t.Errorf("of %d shed records, %+v", shed, lane.ShedTo)
		}
	})
}

func TestAHungShedFileSlowsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{MaxMemoryBytes: 4 << 20, MaxRecordBytes: 1000, Lanes: []Lane{{Name: "job", Processor: paced(new(recorder)), ShedTo: hung}}})
		overload(t, g)
		overload(t, g)
		if lane := g.Stats().Lanes[0]; lane.Processed < 21_000 || lane.ShedTo.Dropped == 0 || lane.ShedTo.Dropped+lane.ShedTo.Pending != totalShed(lane) {
			t.Errorf("%d processed, and %+v", lane.Processed, lane.ShedTo)
		}
	})
}

func TestRejectingLosesNothingThatWasTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Overflow: OverflowReject, Lanes: lanesOf(new(recorder), paced(new(recorder)))})
		rejected := overload(t, g)
		ingest(t, g, numbered(0, 5000, 0)) // five deadlines' worth, on an idle gateway
		_ = g.Close()
		stats := g.Stats()
		if slow := stats.Lanes[1]; stats.Rejected != rejected || stats.Received+rejected != 35_000 || slow.Processed != stats.Received ||
			slow.Processed < 15_000 || slow.Late < 3900 || slow.Late > 4100 {
			t.Errorf("%d were refused; stats %+v", rejected, stats)
		}
	})
}

func TestRejectingHoldsTheMemoryCapWithAHungJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Overflow: OverflowReject, Deadline: time.Hour, MaxMemoryBytes: 16 << 20, Lanes: lanesOf(hung, hung)})
		for range 100 {
			_, _ = g.Ingest(strings.NewReader(numbered(0, 500, 1000)))
		}
		if stats := g.Stats(); stats.Received < 3000 || stats.Received+stats.Rejected != 50_000 || totalShed(stats.Lanes[0])+totalShed(stats.Lanes[1]) > 0 {
			t.Errorf("stats %+v", stats)
		}
	})
}

func TestRejectAnswers429AndHoldsTCPBack(t *testing.T) {
	gate, got := make(chan struct{}), new(recorder)
	gated := sinks.Func(func(ctx context.Context, batch *ringbuf.Batch) error {
		<-gate
		return got.Process(ctx, batch)
	})
	g := start(t, Config{HTTPAddr: "127.0.0.1:0", TCPAddr: "127.0.0.1:0", Overflow: OverflowReject, Deadline: 50 * time.Millisecond, Lanes: lanesOf(gated)})
	ingest(t, g, "{}{}")
	eventually(t, "the job counts as stalled", func() bool { return g.Stats().Lanes[0].Job == "stalled" })
	for path, body := range map[string]string{"/v1/ingest": "{}", "/write": "m f=1"} {
		if refusal := call(t, g, "POST", path, strings.NewReader(body)); refusal.status != map[string]int{"/v1/ingest": 429, "/write": 503}[path] || refusal.header.Get("Retry-After") == "" {
			t.Errorf("%s: %+v", path, refusal)
		}
	}
	send(t, dial(t, g.TCPAddr()), numbered(0, 100, 0))
	if stats := g.Stats(); stats.Received != 2 || stats.Rejected != 2 {
		t.Errorf("stats %+v", stats)
	}
	close(gate)
	waitProcessed(t, g, 102)
}

func TestADryRunForwardsEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{DryRun: true, Priorities: []string{"level=error"}, Lanes: lanesOf(paced(new(recorder)))})
		overload(t, g)
		lane := g.Stats().Lanes[0]
		if would := lane.DryRun; lane.Processed != 30_000 || would.WouldShed < 18_500 || would.WouldShed > 20_000 || would.Priorities[0].Shed > 0 {
			t.Errorf("%d processed, and %s", lane.Processed, fmt.Sprint(would))
		}
	})
}
