package gateway

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func TestARecordThatCausesAPanicIsRefusedAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, bad := new(recorder), strings.TrimSpace(numbered(123, 1, 0))
		g := start(t, Config{Overflow: OverflowReject, Lanes: lanesOf(sinks.Func(func(ctx context.Context, batch *ringbuf.Batch) error {
			for record := range batch.Records() {
				if bytes.Equal(record.Data, []byte(bad)) {
					panic("a bug")
				}
			}
			return got.Process(ctx, batch)
		}))})
		ingest(t, g, numbered(0, 1000, 0))
		time.Sleep(time.Second)
		lane := g.Stats().Lanes[0]
		if got.String() != numbered(0, 123, 0)+numbered(124, 876, 0) || lane.Shed["refused"] != 1 {
			t.Errorf("the others did not arrive once and in order: %+v", lane)
		}
		if last := lane.LastError; last == nil || last.Kind != "refused" || !strings.HasSuffix(last.Text, "a bug") {
			t.Errorf("the last error is %+v", last)
		}
	})
}

func TestAGatewayThatAFailingJobHasStuckIsNotReady(t *testing.T) {
	for _, overflow := range []Overflow{OverflowReject, OverflowSpool} {
		synctest.Test(t, func(t *testing.T) {
			var up atomic.Bool
			job := Lane{Name: "billing", Processor: sinks.Func(func(context.Context, *ringbuf.Batch) error {
				if up.Load() {
					return nil
				}
				return sinks.ErrUnavailable
			})}
			g := start(t, Config{Overflow: overflow, Lanes: []Lane{job}, DataDir: "data", disk: fakedisk.New(1), MaxDiskBytes: 4 << 20})
			send := func(seconds int) {
				for range 2 * seconds {
					_, _ = g.Ingest(strings.NewReader(numbered(0, 500, 1000)))
					time.Sleep(time.Second / 2)
				}
			}
			if send(9); g.ready() != nil {
				t.Errorf("%s: too early: %v", overflow, g.ready())
			}
			send(10)
			if err := g.ready(); err == nil || !strings.Contains(err.Error(), "lane billing") {
				t.Errorf("%s: got %v, want the lane's name", overflow, err)
			}
			up.Store(true)
			if time.Sleep(11 * time.Second); g.ready() != nil || totalShed(g.Stats().Lanes[0]) > 0 {
				t.Errorf("%s: after the outage: %v, %+v", overflow, g.ready(), g.Stats().Lanes[0])
			}
		})
	}
}
