// Package clock is the gateway's time.
package clock

import "time"

// Clock tells the time since the Unix epoch, and never goes back when the system's clock is set.
type Clock struct{ start time.Time }

// New starts a clock at the system's time.
func New() Clock { return Clock{time.Now()} }

// Now reads the clock.
func (c Clock) Now() time.Duration { return time.Duration(c.start.UnixNano()) + time.Since(c.start) }

// WaitFor reports whether done became ready within patience.
func WaitFor(done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}
