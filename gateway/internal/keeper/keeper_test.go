package keeper

import (
	"context"
	"strings"
	"testing"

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
	failures := 0
	k := Start(picky, 1<<20, func(error) { failures++ })
	k.Keep(ringbuf.Run{Lines: []byte("a\nlarge\nb\nrefused\npanic\nc\n"), Count: 6})
	for k.Counts().Pending > 0 {
		<-k.Progress()
	}
	if err := k.Close(); err != nil || k.Counts() != (Counts{Written: 3, Dropped: 3}) || got.String() != "a\nb\nc\n" || failures != 3 {
		t.Errorf("counts %+v, %d failures, wrote %q, error %v", k.Counts(), failures, &got, err)
	}
}
