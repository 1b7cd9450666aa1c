// Package steps cuts time into numbered steps, aligned to the Unix epoch, and follows a stream through them.
package steps

import (
	"math"
	"time"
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
