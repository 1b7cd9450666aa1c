package stream

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/ringbuf"
)

const maxRetryAfter = time.Minute

// ErrRejected is wrapped by every [Rejection].
var ErrRejected = errors.New("rejected")

// Room is the memory that a stream's lanes can count on.
type Room struct {
	// Bytes leaves out what requests and connections may take, so that nothing which was accepted has to give way to them.
	Bytes func() int
	// SpareBytes is what one large request may use beyond that.
	SpareBytes int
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

// checkRoom fails unless every lane that rejects can process the runs in time and hold them meanwhile.
func (s *Stream) checkRoom(runs []ringbuf.Run) error {
	if !s.inputs[0].Rejects() {
		return nil
	}
	var records, neededBytes, heldBytes int
	for _, run := range runs {
		records, neededBytes = records+run.Count, neededBytes+len(s.inputs)*max(len(run.Lines), ringbuf.SegmentBytes)
	}
	var busy *lane.Input
	for _, in := range s.inputs {
		admits, wait, held := in.Admits(runs[0], records)
		if !admits {
			return &Rejection{in.Name(), "cannot process these records within its deadline", wait}
		}
		heldBytes += held
		if held > 0 {
			busy = in
		}
	}
	switch roomBytes := s.config.Room.Bytes(); {
	case busy != nil && heldBytes+neededBytes > roomBytes:
		return &Rejection{busy.Name(), "holds all that --max-memory allows", time.Second}
	case neededBytes > roomBytes+s.config.Room.SpareBytes:
		return fmt.Errorf("%w: a copy for each lane does not fit in --max-memory; split it or raise the limit", ErrTooLarge)
	}
	return nil
}
