package sinks

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

var (
	// ErrRefused says that the batch will never be accepted as it is. The lane splits it, and sheds the bad records as refused.
	ErrRefused = errors.New("refused")
	// ErrTooLarge asks for smaller batches. A single record that is too large is a bad one.
	ErrTooLarge = errors.New("batch too large")
	// ErrBusy says that the job turned the batch away untouched, as it does beyond a limit. The lane retries it, and works out the limit.
	ErrBusy = errors.New("busy")
	// ErrUnavailable says that no record can be the cause: the job cannot be reached, or has no such route. The lane waits for it, and splits nothing.
	ErrUnavailable = errors.New("unavailable")
	// ErrDenied is ErrUnavailable for credentials that the job does not accept. Those from files are read again.
	ErrDenied = fmt.Errorf("%w: access denied", ErrUnavailable)
	// ErrNoAnswer says that the job may have done the work. The lane retries exactly the same records, so that the job can tell a repeat.
	ErrNoAnswer = errors.New("no answer")
)

// Partial is the error of a processor that knows which records failed, by their index in the batch. All others are confirmed.
// A record whose error wraps [ErrRefused] or [ErrTooLarge] is refused at once, unless all are too large, and the rest are retried.
type Partial map[int]error

func (p Partial) first() error {
	if len(p) == 0 {
		return nil
	}
	return p[slices.Min(slices.Collect(maps.Keys(p)))]
}

// Error gives their number, and the first one's cause.
func (p Partial) Error() string { return fmt.Sprintf("%d records failed: %v", len(p), p.first()) }

// Quoted is a failure with the start of the job's own answer. That may repeat a record, so Error and the log leave it out.
type Quoted struct {
	Answer string
	Err    error
}

// Error is the text of the cause.
func (e *Quoted) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Quoted) Unwrap() error { return e.Err }

// RetryAfter is a failure that says how long to leave the processor alone.
type RetryAfter struct {
	Wait time.Duration
	Err  error
}

// Error is the text of the cause.
func (e *RetryAfter) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *RetryAfter) Unwrap() error { return e.Err }
