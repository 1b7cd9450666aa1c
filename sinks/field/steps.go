package field

import (
	"math"
	"time"
)

// NoStep is before every step.
const NoStep = math.MinInt64

// StepOf is the number of the step that holds a time in Unix microseconds. Step 0 begins at the epoch.
func StepOf(micros int64, step time.Duration) int64 {
	length := step.Microseconds()
	if micros < 0 {
		return (micros+1)/length - 1
	}
	return micros / length
}

// Steps follows a stream's time, and says which steps are over.
//
// A step is over when a record from a later one has come, plus Lateness. On a
// quiet stream, time runs on from the newest record at the pace of the wall
// clock; it never jumps to the present, so old data can be replayed.
type Steps struct {
	Step, Lateness time.Duration

	started bool
	newest  int64         // Unix microseconds
	heardAt time.Duration // on the wall clock
}

// Observe notes a record's time, and the wall clock when it came.
func (s *Steps) Observe(micros int64, wall time.Duration) {
	if !s.started || micros > s.newest {
		s.started, s.newest = true, micros
	}
	s.heardAt = wall
}

// Over is the last step that is over, or [NoStep] before the first record.
func (s *Steps) Over(wall time.Duration) int64 {
	if !s.started {
		return NoStep
	}
	return StepOf(s.newest+(wall-s.heardAt-s.Lateness).Microseconds(), s.Step) - 1
}

// Newest is the step of the newest record, or [NoStep].
func (s *Steps) Newest() int64 {
	if !s.started {
		return NoStep
	}
	return StepOf(s.newest, s.Step)
}
