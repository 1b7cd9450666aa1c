package intake

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/filesink"
)

// collector is a stream whose one lane keeps all that it gets.
type collector struct {
	*Intake
	target *Target
	lane   *lane.Lane
	got    bytes.Buffer
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	budget, now := &memory.Budget{Pool: ringbuf.NewPool(16 << 20)}, clock.New()
	c := &collector{Intake: New(Config{MaxRecordBytes: 1 << 10, MaxRequestBytes: 1 << 20, MaxDepth: 8, Budget: budget})}
	c.target = &Target{Stream: stream.New(stream.Config{Clock: now})}
	c.lane = lane.New(lane.Config{
		Processor: filesink.New(&c.got), Tuning: lane.Tuning{Deadline: time.Minute}, SinkTimeout: time.Minute, ShareBytes: 8 << 20, Budget: budget, Clock: now,
	})
	if err := c.target.Attach(c.lane); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *collector) records() string {
	c.lane.Drain()
	_ = c.lane.Close()
	return c.got.String()
}

func TestARequestThatFailsHalfwayLeavesNothing(t *testing.T) {
	c, good := newCollector(t), strings.Repeat("{}\n", 50_000)
	for name, body := range map[string]io.Reader{
		"cut short": io.MultiReader(strings.NewReader(good), iotest.ErrReader(io.ErrUnexpectedEOF)),
		"too large": strings.NewReader(strings.Repeat(good, 8)),
	} {
		if _, err := c.Admit(c.target, PlainBody(body), nil); err == nil || c.UsedBytes() > 0 {
			t.Errorf("%s: error %v, and %d bytes stay claimed", name, err, c.UsedBytes())
		}
	}
	receipt, err := c.Admit(c.target, PlainBody(strings.NewReader("{\"a\":1}\nnonsense\n")), nil)
	if got := c.records(); err != nil || receipt.Accepted != 1 || receipt.Invalid != 1 || got != "{\"a\":1}\n" {
		t.Errorf("receipt %+v, error %v, records %.40q", receipt, err, got)
	}
}
