package gateway

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks"
)

// script is a source that delivers its messages once.
type script struct {
	messages []source.Message
	acked    atomic.Int64
	away     atomic.Bool
}

func (s *script) Run(ctx context.Context, intake source.Intake) {
	_ = intake.Take(ctx, s.messages, func(from, to int) { s.acked.Add(int64(to - from)) })
}

func (s *script) Close() error { return nil }

func (s *script) Ready() error {
	if s.away.Load() {
		return errors.New("no broker")
	}
	return nil
}

// backlog is a message of ten records for each 10 ms up to now, and one that is none.
func backlog(length time.Duration) *script {
	s := &script{messages: []source.Message{{Data: []byte("nonsense"), Time: time.Now().Add(-length)}}}
	for age := length; age > 0; age -= 10 * time.Millisecond {
		s.messages = append(s.messages, source.Message{Data: []byte(numbered(0, 10, 0)), Time: time.Now().Add(-age)})
	}
	return s
}

func startFrom(t *testing.T, source *script, overflow Overflow, processors ...sinks.Processor) *Gateway {
	return start(t, Config{Overflow: overflow, Sources: []NamedSource{{Name: "script", Source: source}}, Lanes: lanesOf(processors...)})
}

func TestALaggingSourceShedsOrPauses(t *testing.T) {
	for overflow, processed := range map[Overflow][2]uint64{OverflowShed: {500, 1000}, OverflowReject: {10_000, 10_000}} {
		synctest.Test(t, func(t *testing.T) {
			source := backlog(10 * time.Second)
			g := startFrom(t, source, overflow, paced(new(recorder)))
			time.Sleep(20 * time.Second)
			stats := g.Stats()
			checkLedger(t, stats)
			if lane := stats.Lanes[0]; lane.Processed < processed[0] || lane.Processed > processed[1] || source.acked.Load() != 1001 || stats.Invalid != 1 || stats.Rejected > 0 {
				t.Errorf("%s: %d acknowledged, stats %+v", overflow, source.acked.Load(), stats)
			}
		})
	}
}

func TestAMessageWaitsForEveryLaneAndOutlivesAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &script{messages: []source.Message{{Data: []byte("{}{}{}"), Time: time.Now()}}}
		g := startFrom(t, source, OverflowReject, new(recorder), hung)
		time.Sleep(5 * time.Second)
		_ = g.Close()
		if lanes := g.Stats().Lanes; source.acked.Load() > 0 || lanes[0].Processed != 3 || lanes[1].Pending != 3 {
			t.Errorf("%d acknowledged, lanes %+v", source.acked.Load(), lanes)
		}
	})
}

func TestReadinessShowsAnAbsentBroker(t *testing.T) {
	source := new(script)
	g := start(t, Config{HTTPAddr: "127.0.0.1:0", Sources: []NamedSource{{Name: "script", Source: source}}, Lanes: lanesOf(new(recorder))})
	call(t, g, "GET", "/readyz", nil).want(t, 200)
	source.away.Store(true)
	call(t, g, "GET", "/readyz", nil).want(t, 503, "source script: no broker")
}
