// Package source is the contract between a gateway and what brings it records from a broker.
package source

import (
	"context"
	"time"
)

// Source brings records from a broker.
type Source interface {
	// Run passes messages to intake until ctx ends, and retries for ever whatever fails.
	Run(ctx context.Context, intake Intake)
	// Close follows the end of Run and of the lanes. It sends the last acknowledgements, and must not hang.
	Close() error
}

// Backlogged is a source that knows how far behind it is.
type Backlogged interface {
	// Backlog is the number of messages that its group has yet to acknowledge, when it last asked. It does not block.
	Backlog() uint64
	// Unread lists the partitions that have messages for this source which it has not passed on, if that is known. It does not block.
	// Windows wait for them.
	Unread() (partitions []int32, known bool)
}

// Intake is a gateway, as a source sees it.
type Intake interface {
	// Take decodes messages and commits their records. It waits while the gateway has no
	// room, and fails only when ctx ends or the gateway closes. Their data is not kept.
	//
	// settled is called once with the messages from one index up to another, when each lane has settled all their
	// records, which may be before Take returns. It must not block. Messages that hold
	// no record are counted as invalid and settled too. What is pending at shutdown is never reported.
	Take(ctx context.Context, messages []Message, settled func(from, to int)) error
}

// Message is what a broker delivers: any number of records, in the gateway's format.
type Message struct {
	Data      []byte
	Time      time.Time // the broker's; the deadline runs from it
	Topic     string    // or the subject
	Partition int32     // messages have an order within it
}
