package stream

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/ringbuf"
)

// numbers is a processor that notes the sequence numbers that it sees.
type numbers struct {
	seen []uint64
	gate chan struct{} // if set, each call waits for it to close
}

func (n *numbers) Process(_ context.Context, batch *ringbuf.Batch) error {
	if n.gate != nil {
		<-n.gate
	}
	for record := range batch.Records() {
		n.seen = append(n.seen, record.Seq)
	}
	return nil
}

func attach(t *testing.T, s *Stream, config lane.Config) {
	t.Helper()
	config.Deadline, config.SinkTimeout, config.ShareBytes = time.Minute, time.Hour, 8<<20
	config.Budget, config.Clock = &memory.Budget{Pool: ringbuf.NewPool(8 << 20)}, s.config.Clock
	l := lane.New(config)
	if err := s.Attach(l); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
}

func records(count int) []ringbuf.Run {
	return []ringbuf.Run{{Lines: bytes.Repeat([]byte("{}\n"), count), Count: count}}
}

func TestLanesShareNumbersAndASenderHearsOfTheSlowest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, early, slow := New(Config{Clock: clock.New()}), new(numbers), &numbers{gate: make(chan struct{})}
		attach(t, s, lane.Config{Processor: early})
		err := s.Commit(Commitment{Runs: records(2)})
		attach(t, s, lane.Config{Processor: slow})
		var settled atomic.Int32
		err = errors.Join(err, s.Commit(Commitment{Runs: records(2), Settled: func() { settled.Add(1) }}))
		time.Sleep(time.Second)
		if err != nil || settled.Load() != 0 {
			t.Errorf("error %v; settled %d times while a lane was at work", err, settled.Load())
		}
		close(slow.gate)
		time.Sleep(time.Second)
		s.Seal()
		if err := s.Commit(Commitment{Runs: records(1)}); !errors.Is(err, ErrClosed) || settled.Load() != 1 {
			t.Errorf("error %v; settled %d times", err, settled.Load())
		}
		if !slices.Equal(early.seen, []uint64{0, 1, 2, 3}) || !slices.Equal(slow.seen, []uint64{2, 3}) {
			t.Errorf("the lanes saw %v and %v", early.seen, slow.seen)
		}
	})
}
