package sinks

import (
	"context"
	"time"
)

// Call is what a lane tells a processor beside the batch. The zero value asks for nothing.
type Call struct {
	// Due is when the deadline of the batch's oldest record ends.
	Due time.Time
	// Deadline is the lane's T.
	Deadline time.Duration
	// Backlog is the records that wait, those of the batch included, for a processor that can save work to keep up. It is 0 if the lane may not shed.
	Backlog int
	// Copes, if set, is to be told whether the processor can keep up by saving work. While it can, the lane sheds nothing for its deadline.
	Copes func(bool)
	// Result, if set, takes JSON that the job has given for the record at an index, or for [WholeBatch].
	// It keeps the bytes, and may be called from any goroutine until Process returns.
	Result func(record int, json []byte)
	// Unclaimed, if set, is to be told at any time that the job has given JSON, though there is no Result.
	Unclaimed func()
}

// WholeBatch stands for an index in [Call.Result].
const WholeBatch = -1

// Producer is a processor that may serve [Call.Result].
type Producer interface {
	GivesResults() bool
}

type callKey struct{}

// WithCall makes the context of a Process call.
func WithCall(ctx context.Context, call Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallOf undoes WithCall.
func CallOf(ctx context.Context) Call {
	call, _ := ctx.Value(callKey{}).(Call)
	return call
}

// Ignore is for the start of a job's output that nothing takes.
func (c Call) Ignore(output []byte) {
	if c.Unclaimed != nil && len(output) > 0 && (output[0] == '{' || output[0] == '[') {
		c.Unclaimed()
	}
}
