package gateway

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

// probeDeadlines is how many deadlines a probe is waited for, and so how many probes a hung job can collect.
const probeDeadlines = 16

// process runs one call through the processor, outside the lane's lock.
func (l *lane) process(call *ratecontrol.Call) (result ratecontrol.Result, err error) {
	timeout := l.config.SinkTimeout
	if call.Probe {
		timeout = min(timeout, probeDeadlines*l.config.Deadline)
	}
	ctx, cancel := context.WithTimeout(l.ctx, max(timeout, 2*l.config.Deadline))
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil { // the same batch would only panic again
			result, err = ratecontrol.Result{Verdict: ratecontrol.Refused}, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()

	if reader, ok := l.Processor.(sinks.WindowReader); ok {
		window, unpin := l.pinWindow()
		defer unpin()
		reader.SeeWindow(sinks.Window{Records: window, Size: l.config.RingWindow, Step: l.config.RingStep})
	}
	err = l.Processor.Process(ctx, &call.Batch)
	return resultOf(ctx, err), err
}

func resultOf(ctx context.Context, err error) ratecontrol.Result {
	switch {
	case err == nil:
		return ratecontrol.Result{Verdict: ratecontrol.Confirmed}
	case errors.Is(err, sinks.ErrRefused):
		return ratecontrol.Result{Verdict: ratecontrol.Refused}
	case errors.Is(err, sinks.ErrTooLarge):
		return ratecontrol.Result{Verdict: ratecontrol.TooLarge}
	case ctx.Err() != nil:
		return ratecontrol.Result{Verdict: ratecontrol.Unanswered}
	}
	result := ratecontrol.Result{Verdict: ratecontrol.Failed}
	if retry, ok := errors.AsType[*sinks.RetryAfter](err); ok {
		result.RetryAfter = retry.Wait
	}
	return result
}
