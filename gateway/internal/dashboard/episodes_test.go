package dashboard_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// behind is a source with a backlog that it never delivers.
type behind struct{}

func (behind) Run(context.Context, source.Intake) {}
func (behind) Close() error                       { return nil }
func (behind) Backlog() uint64                    { return 1234 }
func (behind) Unread() ([]int32, bool)            { return nil, false }

func TestAFreshPageShowsWhatHappenedBefore(t *testing.T) {
	quick := sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })
	slow := sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
		time.Sleep(time.Duration(batch.Len()) * 2 * time.Millisecond)
		return nil
	})
	g := start(t, gateway.Config{Sources: []gateway.NamedSource{{Name: "broker", Source: behind{}}}, Lanes: []gateway.Lane{
		{Name: "host", Label: "host/search", Processor: quick},
		{Name: "host-2", Label: "host/billing", Processor: slow, Deadline: 100 * time.Millisecond, Overflow: gateway.OverflowReject},
	}})
	send(t, g, records(500, `{"n":%d}`))
	for g.Stats().Lanes[1].Pending > 0 || len(g.Diagnosis().Findings) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	lane := g.Stats().Lanes[1]
	if lane.Processed != 500 || lane.P > 0.1 {
		t.Fatalf("%+v", lane)
	}

	page := open(t, g.HTTPAddr())
	page.shows("verdict", "host/billing", fmt.Sprint(lane.Late, " late"))
	page.shows("episodes", fmt.Sprint(lane.Late, " records"), "got 500 records at once")
	page.shows("lanes", "host/search\tevents", "host/billing\tevents")
	page.shows("job-name", "host/billing")
	page.shows("outside", fmt.Sprintf("P since the start: %.3f", lane.P))
	page.shows("sources", "broker is 1,234 messages")
	page.watchCanvas("rates")
	page.await(drawnText, "|shade|")
	page.await(`String(/\|500\||K\|/.test(`+drawnText+`))`, "true") // the prediction can stretch the axis past the 500 that came
	page.photograph("episodes")
}
