package sinks

import (
	"errors"
	"time"
)

var (
	// ErrRefused says that the batch will never be accepted. Its records are shed as refused.
	ErrRefused = errors.New("refused")
	// ErrTooLarge asks for smaller batches. A single record that is too large is refused.
	ErrTooLarge = errors.New("batch too large")
	// ErrBusy says that the job turned the batch away untouched, as it does beyond a limit. The lane retries it, and works out the limit.
	ErrBusy = errors.New("busy")
)

// RetryAfter is a failure that says how long to leave the processor alone.
type RetryAfter struct {
	Wait time.Duration
	Err  error
}

// Error is the text of the cause.
func (e *RetryAfter) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *RetryAfter) Unwrap() error { return e.Err }
