package stream

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const maxRetryAfter = time.Minute

// ErrRejected is wrapped by every [Rejection].
var ErrRejected = errors.New("rejected")

// Room is the memory that lanes can count on.
type Room struct {
	// Bytes leaves out what requests and connections may take, so that nothing which was accepted has to give way to them.
	Bytes func() int
	// SpareBytes is what one large request may use beyond that.
	SpareBytes int
	// Lanes share it evenly, those of other streams included. So one that pushes back leaves the others theirs.
	Lanes int
}

// Rejection refuses input that a lane would have to shed.
type Rejection struct {
	lane  string
	cause string
	wait  time.Duration
}

func (r *Rejection) Error() string {
	return fmt.Sprintf("lane %s %s; nothing was taken, so send it again in %d s", r.lane, r.cause, r.WaitSeconds())
}

func (r *Rejection) Unwrap() error { return ErrRejected }

// WaitSeconds is when to send it again.
func (r *Rejection) WaitSeconds() int {
	return max(int(math.Ceil(min(r.wait, maxRetryAfter).Seconds())), 1)
}

// checkRoom fails unless every lane that rejects can process its part of the runs in time, and hold it meanwhile.
func (s *Stream) checkRoom(runs []ringbuf.Run) error {
	for _, in := range s.inputs {
		if in.SpoolIsFull() {
			return Unstored{fmt.Errorf("the spool of lane %s is too scattered for --max-memory; send again when its sink has caught up, or raise the limit", in.Name())}
		}
		if !in.Rejects() {
			continue
		}
		demand := in.Demand(runs)
		if demand.Records == 0 {
			continue
		}
		room := &s.config.Room
		roomBytes := room.Bytes()
		switch admits, wait, heldBytes := in.Admits(demand); {
		case !admits:
			return &Rejection{in.Name(), "cannot process these records within its deadline", wait}
		case heldBytes > 0 && heldBytes+demand.Bytes > roomBytes/max(room.Lanes, len(s.inputs)):
			return &Rejection{in.Name(), "holds all that --max-memory allows", time.Second}
		case demand.Bytes*len(s.inputs) > roomBytes+room.SpareBytes:
			return fmt.Errorf("%w: a copy for each lane does not fit in --max-memory; split it or raise the limit", ErrTooLarge)
		}
	}
	return nil
}
