// Package steps cuts time into numbered steps, aligned to the Unix epoch, and follows a stream through them.
package steps

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
)

// None is before every step.
const None = math.MinInt64

// Of is the number of the step that holds a time in Unix microseconds. Step 0 begins at the epoch.
func Of(micros int64, step time.Duration) int64 {
	length := step.Microseconds()
	if micros < 0 {
		return (micros+1)/length - 1
	}
	return micros / length
}

// Clock follows a stream's time, and says which steps are over.
//
// A step is over when a record from a later one has come, plus Lateness. On a
// quiet stream, time runs on from the newest record at the pace of the wall
// clock; it never jumps to the present, so old data can be replayed.
type Clock struct {
	Step, Lateness time.Duration

	started bool
	newest  int64         // Unix microseconds
	heardAt time.Duration // on the wall clock
}

// Observe notes a record's time, and the wall clock when it came.
func (c *Clock) Observe(micros int64, wall time.Duration) {
	if !c.started || micros > c.newest {
		c.started, c.newest = true, micros
	}
	c.heardAt = wall
}

// Over is the last step that is over, or [None] before the first record.
func (c *Clock) Over(wall time.Duration) int64 {
	if !c.started {
		return None
	}
	return Of(c.newest+(wall-c.heardAt-c.Lateness).Microseconds(), c.Step) - 1
}

// Newest is the step of the newest record, or [None].
func (c *Clock) Newest() int64 {
	if !c.started {
		return None
	}
	return Of(c.newest, c.Step)
}

// Progress is what a [Clock] and a [field.TimeReader] have learnt from a stream. Snapshots store it by its field names.
type Progress struct {
	Started      bool
	NewestMicros int64
	HeardAt      time.Duration
	Order        field.DateOrder
}

// Progress reads how far the stream has come. times is nil for arrival time.
func (c *Clock) Progress(times *field.TimeReader) Progress {
	return Progress{c.started, c.newest, c.heardAt, times.Order()}
}

// Resume carries on from an earlier [Clock.Progress].
func (c *Clock) Resume(from Progress, times *field.TimeReader) {
	c.started, c.newest, c.heardAt = from.Started, from.NewestMicros, from.HeardAt
	times.Settle(from.Order)
}
