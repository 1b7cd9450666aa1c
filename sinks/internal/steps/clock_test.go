package steps

import (
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

type refusing struct {
	waiting []sinks.Sender
	until   time.Duration
}

func (*refusing) Stream() string                             { return "" }
func (r *refusing) Waiting() ([]sinks.Sender, time.Duration) { return r.waiting, r.until }
func (r *refusing) Name(uint64) string                       { return "a connection" }

func TestTimeStandsWhileTheGatewayTurnsASenderAway(t *testing.T) {
	const first, second = 1 << 48, 1<<48 + 1
	senders := new(refusing)
	c := Clock{Step: time.Second, Senders: senders}
	observe := func(origin uint64, at, arrival time.Duration) {
		c.Begin(&ringbuf.Batch{Runs: []ringbuf.Run{{Origin: origin, Arrival: arrival}}})
		c.Observe(at.Microseconds(), &ringbuf.Record{Origin: origin, Arrival: arrival}, nil)
		c.End()
	}
	want := func(now time.Duration, over int64, heldBy string) {
		t.Helper()
		if c.Tick(now); c.Over() != over || c.HeldBy() != heldBy {
			t.Errorf("at %v, step %d is over, held by %q", now, c.Over(), c.HeldBy())
		}
	}
	observe(first, 50*time.Second, 100*time.Second)
	observe(second, 90*time.Second, 100*time.Second)
	want(109*time.Second, 49, "a connection")
	senders.waiting, senders.until = []sinks.Sender{{Origin: first, WaitingAt: 200 * time.Second}}, 200*time.Second
	want(209*time.Second, 49, "a connection")
	want(211*time.Second, 100, "")
}
