package lane

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func TestWhatAProcessorWillNeverTakeHoldsNothingUp(t *testing.T) {
	var got strings.Builder
	picky := sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
		switch line := string(batch.Runs[0].Lines); {
		case batch.Len() > 1 || line == "large\n":
			return sinks.ErrTooLarge
		case line == "refused\n":
			return sinks.ErrRefused
		case line == "panic\n":
			panic("broken")
		default:
			got.WriteString(line)
			return nil
		}
	})
	synctest.Test(t, func(t *testing.T) {
		o := OpenOutlet("--shed-to", picky, 1<<20, newLane(Config{Processor: picky}).config)
		o.keep(ringbuf.Run{Lines: []byte("a\nlarge\nb\nrefused\npanic\nc\n"), Count: 6})
		if err := o.Close(); err != nil || o.Counts().Written != 3 || o.Counts().Dropped != 3 || got.String() != "a\nb\nc\n" {
			t.Errorf("counts %+v, wrote %q, error %v", o.Counts(), &got, err)
		}
	})
}
