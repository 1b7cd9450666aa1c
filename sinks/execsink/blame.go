package execsink

import (
	"fmt"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

var errNotReached = fmt.Errorf("%w: the program ended before this record", sinks.ErrUnavailable)

// accuser takes the first record without an ack to have crashed or hung the child.
type accuser struct {
	accused  uint64 // its sequence number, plus 1
	mistaken bool   // the last one went through later, as happens if the child flushes its acks in bunches
}

func (a *accuser) confirmed(batch *ringbuf.Batch) {
	if batch.Runs[0].Seq+1 == a.accused {
		a.accused, a.mistaken = 0, true
	}
}

// blame is the error for a batch of which a dead child has acknowledged the first records.
func (a *accuser) blame(batch *ringbuf.Batch, acked int, cause error, crashed bool) error {
	if batch.Len() == 1 {
		a.mistaken = false
	}
	if acked == 0 && crashed && (batch.Len() == 1 || a.mistaken) {
		return fmt.Errorf("%w: %w", sinks.ErrRefused, cause)
	}
	failed, index := sinks.Partial{}, 0
	for record := range batch.Records() {
		switch {
		case index == acked:
			failed[index], a.accused = cause, record.Seq+1
		case index > acked && a.mistaken:
			failed[index] = cause
		case index > acked:
			failed[index] = errNotReached
		}
		index++
	}
	return failed
}
