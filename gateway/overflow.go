package gateway

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Overflow is what happens to records that cannot be processed in time.
type Overflow string

// The ways to overflow.
const (
	OverflowShed   Overflow = "shed"   // they are taken, and shed
	OverflowReject Overflow = "reject" // they are refused up front; what has been taken is delivered, if late
	OverflowSpool  Overflow = "spool"  // they stay in the journal, and are delivered when the processor has time to spare
)

const maxRetryAfter = time.Minute

// ErrRejected is wrapped by the error for input that [OverflowReject] refuses.
var ErrRejected = errors.New("rejected")

// rejection refuses input that would be shed.
type rejection struct {
	lane  string
	cause string
	wait  time.Duration
}

func (r *rejection) Error() string {
	return fmt.Sprintf("lane %s %s; nothing was taken, so send it again in %d s", r.lane, r.cause, r.waitSeconds())
}

func (r *rejection) Unwrap() error { return ErrRejected }

func (r *rejection) waitSeconds() int {
	return max(int(math.Ceil(min(r.wait, maxRetryAfter).Seconds())), 1)
}

// checkRoom fails unless every lane can process the runs in time and hold them meanwhile. It is called with the commit lock held.
func (g *Gateway) checkRoom(runs []ringbuf.Run) error {
	var records, neededBytes, heldBytes int
	for _, run := range runs {
		records, neededBytes = records+run.Count, neededBytes+len(g.lanes)*max(len(run.Lines), ringbuf.SegmentBytes)
	}
	var busy *lane
	for _, l := range g.lanes {
		admits, wait, held := l.admits(runs[0], records)
		if !admits {
			return &rejection{l.name, "cannot process these records within its deadline", wait}
		}
		if heldBytes += held; held > 0 {
			busy = l
		}
	}
	// Memory for other requests and connections stays free, so that nothing which was taken has to give way to them.
	roomBytes := g.config.MaxMemoryBytes - intakeBytes(g.config) - g.limit.Bytes() - g.stateQuota.UsedBytes()
	switch {
	case busy != nil && heldBytes+neededBytes > roomBytes:
		return &rejection{busy.name, "holds all that --max-memory allows", time.Second}
	case neededBytes > roomBytes+intakeBytes(g.config)/2:
		return fmt.Errorf("%w: a copy for each lane does not fit in --max-memory; split it or raise the limit", errTooLarge)
	}
	return nil
}

// admits judges a request of so many records by its first run. heldBytes is 0 for an idle lane.
func (l *lane) admits(first ringbuf.Run, records int) (ok bool, wait time.Duration, heldBytes int) {
	pieces := l.screen.Split(first)
	l.mu.Lock()
	defer l.mu.Unlock()
	standing := 1.0
	if ranks := len(l.screen.Priorities); ranks > 0 {
		var rank uint8
		for i := range pieces {
			rank = max(rank, pieces[i].Class.Rank)
		}
		standing = ratecontrol.LeastStanding + (1-ratecontrol.LeastStanding)*float64(rank)/float64(ranks)
	}
	if l.screen.FairBy != "" && l.keys.IsLarge(pieces[0].Class.Key) {
		standing = ratecontrol.LeastStanding
	}
	ok, wait = l.dispatcher.Admits(l.clock.now(), records, standing)
	if l.dispatcher.Ledger().Pending > 0 {
		heldBytes = l.dispatcher.HeldBytes() - l.dispatcher.SpareBytes()
	}
	return ok, wait, heldBytes
}
