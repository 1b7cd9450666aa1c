package ratecontrol_test

import (
	"fmt"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Five records meet a job that needs 300 ms for each, with a deadline of one second.
func ExampleDispatcher() {
	var now time.Duration
	lane := ratecontrol.NewDispatcher(ratecontrol.Config{Deadline: time.Second, MaxInFlight: 1}, ringbuf.NewPool(1<<20), now)
	lane.Offer(now, ringbuf.Run{Lines: []byte("a\nb\nc\nd\ne\n"), Count: 5, Arrival: now})
	for call := lane.Next(now); call != nil; call = lane.Next(now) {
		now += time.Duration(call.Batch.Len()) * 300 * time.Millisecond
		lane.Complete(now, call, ratecontrol.Result{Verdict: ratecontrol.Confirmed})
	}
	ledger := lane.Ledger()
	fmt.Println(ledger.Count(ratecontrol.Processed), "processed,", ledger.Late, "late,", ledger.Shed(), "shed")
	// Output: 3 processed, 0 late, 2 shed
}
