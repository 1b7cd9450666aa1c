package gateway

import "time"

// clock tells the time since the Unix epoch, and never goes back when the system's clock is set.
type clock struct{ start time.Time }

func newClock() clock { return clock{time.Now()} }

func (c clock) now() time.Duration { return time.Duration(c.start.UnixNano()) + time.Since(c.start) }
