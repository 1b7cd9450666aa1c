package gateway

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// remote is a processor that takes overlapping calls.
type remote struct{ sinks.Func }

func (remote) Concurrent() bool { return true }

func TestTheLedgerHoldsUnderConcurrentLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var confirmed, calls atomic.Uint64
		moody := remote{func(ctx context.Context, batch *ringbuf.Batch) error {
			time.Sleep(time.Duration(batch.Len()) * 300 * time.Microsecond)
			for record := range batch.Records() {
				if record.Seq%5000 == 100 {
					return sinks.ErrRefused
				}
			}
			switch calls.Add(1) % 50 {
			case 7:
				return errors.New("busy")
			case 19:
				return sinks.ErrRefused
			case 31:
				panic("a bug")
			case 43:
				return hung(ctx, batch)
			}
			if ctx.Err() == nil {
				confirmed.Add(uint64(batch.Len()))
			}
			return ctx.Err()
		}}
		g := start(t, Config{MaxMemoryBytes: 8 << 20, Lanes: lanesOf(moody, hung)})

		var accepted atomic.Uint64
		var senders sync.WaitGroup
		for seed := range uint64(4) {
			senders.Go(func() {
				random, lines := rand.New(rand.NewPCG(seed, 0)), numbered(1000, 400, 1000)
				for round := 1; ; round++ {
					receipt, err := g.Ingest(strings.NewReader(lines[:len(lines)/400*random.IntN(400)]))
					if errors.Is(err, stream.ErrClosed) {
						return
					}
					accepted.Add(uint64(receipt.Accepted))
					checkLedger(t, g.Stats())
					if time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond); round == 40 {
						time.Sleep(10 * time.Second) // long enough for the rings to shrink
					}
				}
			})
		}
		time.Sleep(13500 * time.Millisecond)
		_ = g.Close()
		senders.Wait()

		stats := g.Stats()
		checkLedger(t, stats)
		lane := stats.Lanes[0]
		if stats.Received != accepted.Load() || lane.Pending > 0 || lane.Processed != confirmed.Load() {
			t.Errorf("senders count %d and the job %d, but the ledger says %+v", accepted.Load(), confirmed.Load(), lane)
		}
		if lane.Grows == 0 || lane.Shrinks == 0 || lane.Shed["refused"] == 0 || lane.Shed["unconfirmed"] == 0 || stats.Lanes[1].Shed["memory"] == 0 {
			t.Errorf("the load did not reach every path: %+v", stats.Lanes)
		}
	})
}

func TestAHungSinkStarvesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, log := new(recorder), new(recorder)
		g := start(t, Config{Deadline: 10 * time.Second, MaxMemoryBytes: 8 << 20, Lanes: lanesOf(hung, got), Log: zerolog.New(log)})
		var sent strings.Builder
		for i := range 150 {
			lines := numbered(200*i, 200, 1000)
			ingest(t, g, lines)
			sent.WriteString(lines)
			if time.Sleep(100 * time.Millisecond); g.Stats().MemoryBytes > 8<<20 {
				t.Fatalf("%d bytes are in use", g.Stats().MemoryBytes)
			}
		}
		if lanes := g.Stats().Lanes; got.String() != sent.String() || lanes[1].Zones.Window < 900 || lanes[0].Shed["memory"] == 0 {
			t.Errorf("the healthy sink got %d of %d bytes; lanes %+v", len(got.String()), sent.Len(), lanes)
		}
		wantParts(t, log.String(), "job_stalled")
	})
}

func TestCloseTakesRecordsDuringTheDelayAndEndsInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := new(recorder)
		g := start(t, Config{Deadline: time.Second, ShutdownDelay: 3 * time.Second, Lanes: lanesOf(got, hung), Log: zerolog.Nop()})
		began := time.Now()
		time.AfterFunc(2900*time.Millisecond, func() { ingest(t, g, numbered(0, 5, 0)) })
		if err := g.Close(); err != nil || time.Since(began) > 4*time.Second || got.String() != numbered(0, 5, 0) {
			t.Errorf("after %v: error %v, delivered %q", time.Since(began), err, got)
		}
		if lane := g.Stats().Lanes[1]; totalShed(lane) != 5 || lane.Shed["unconfirmed"] != 1 {
			t.Errorf("the hung lane says %+v", lane)
		}
	})
}
