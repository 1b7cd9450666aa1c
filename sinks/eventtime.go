package sinks

import (
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// DefaultIdle is how long a silent source holds windows open.
const DefaultIdle = 10 * time.Second

// Ticker is a processor that acts on a quiet stream. The lane calls Tick about
// ten times a second while nothing is pending, so all that arrived before now,
// the time since the Unix epoch, is settled. A Tick may overlap a Process of later records.
type Ticker interface {
	Tick(now time.Duration)
}

// Watermarked is a processor that closes windows by the times of records.
type Watermarked interface {
	// Follow is called before the first record. late is for each record that came after its last window,
	// with the lateness that would have kept it. It may be called only from Process, and does not keep the record.
	Follow(senders Senders, late func(record []byte, lateness time.Duration))
	// Watermark is the time up to which windows are closed, zero before the first, and the sender that holds it back, if any.
	Watermark() (at time.Time, heldBy string)
}

// Senders tells a processor when silence is not the sender's own. Times count from the Unix epoch.
type Senders interface {
	// Waiting lists the senders that have had records which the gateway had yet to take, and says until when it has turned any away.
	Waiting() (senders []Sender, refusedUntil time.Duration)
	// Name describes the origin of a record.
	Name(origin uint64) string
	// Stream is the name of the stream that they send to.
	Stream() string
}

// ClosedConnection is the name of an origin that is not known.
const ClosedConnection = "a TCP connection that has closed"

// Sender is the origin of records, and the last time at which it had more.
type Sender struct {
	Origin    uint64
	WaitingAt time.Duration
}

// PartitionOrigin is the origin of the records from a partition of the gateway's source with that rank.
func PartitionOrigin(rank int, partition int32) uint64 {
	return uint64(rank+1)<<32 | uint64(uint32(partition))
}

// IsPartition reports whether an origin is a broker's. Its records have the broker's times for their arrival.
func IsPartition(origin uint64) bool { return origin != 0 && origin < 1<<48 }

// LossListener is a processor that needs to know what was shed. The lane waits
// for Missed, so it must be quick and must not wait for Process, which it may overlap. The run is valid only during the call.
type LossListener interface {
	Missed(run ringbuf.Run)
}

// SampleListener is a [LossListener] that hears apart of the records which a survivor's weight stands for.
type SampleListener interface {
	Thinned(run ringbuf.Run)
}
