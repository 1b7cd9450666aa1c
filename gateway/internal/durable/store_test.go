package durable

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/filesink"
)

// run is one life of a stream with one lane, in a folder.
type run struct {
	store  *Store
	stream *stream.Stream
	lane   *lane.Lane
}

func open(t *testing.T, disk *fakedisk.Disk, processor sinks.Processor) run {
	t.Helper()
	store, err := Open(Config{Dir: "data", FS: disk, Streams: []string{"events"}, MaxBytes: 1 << 20, RecoveryTime: time.Second, Load: func() (f checkpoint.Features) { return f }})
	if err != nil {
		t.Fatal(err)
	}
	now := clock.New()
	journal, nextSeq := store.Journal(0)
	r := run{store, stream.New(stream.Config{Journal: journal, NextSeq: nextSeq, Clock: now}), lane.New(lane.Config{
		Name: "job", Processor: processor, Tuning: lane.Tuning{Deadline: time.Second}, Spools: true, SinkTimeout: time.Second,
		ShareBytes: 8 << 20, Budget: &memory.Budget{Pool: ringbuf.NewPool(8 << 20)}, Clock: now,
	})}
	if err := errors.Join(r.stream.Attach(r.lane), store.Recover([]*stream.Stream{r.stream}, func(string, []string) {})); err != nil {
		t.Fatal(err)
	}
	r.lane.Start()
	t.Cleanup(func() { _ = errors.Join(r.lane.Close(), store.Close()) })
	return r
}

func TestRecoveryDeliversOnlyWhatWasPending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := fakedisk.New(1)
		first := open(t, disk, sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
			if batch.Runs[0].Seq > 1 {
				return errors.New("down")
			}
			return nil
		}))
		for _, line := range []string{"before the checkpoint\n", "after it\n", "pending\n"} {
			if err := first.stream.Commit(stream.Commitment{Runs: []ringbuf.Run{{Lines: []byte(line), Count: 1}}}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			if line[0] == 'b' {
				_, _ = first.store.Checkpoint()
			}
		}
		var got strings.Builder
		second := open(t, disk.Crash(), filesink.New(&got))
		second.lane.Drain()
		if s := second.lane.Stats(); got.String() != "pending\n" || s.Received != 3 || s.Processed != 3 {
			t.Errorf("got %q, with the ledger %+v", &got, s)
		}
	})
}
