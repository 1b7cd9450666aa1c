package lane

import (
	"context"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

const tickInterval = 100 * time.Millisecond

// probeDeadlines is how many deadlines a probe is waited for, and so how many probes a hung job can collect.
const probeDeadlines = 16

// process runs one call through the processor, outside the lane's lock.
func (l *Lane) process(call *ratecontrol.Call) ratecontrol.Result {
	timeout := l.config.SinkTimeout
	if call.Probe {
		timeout = min(timeout, probeDeadlines*l.Deadline())
	}
	ctx, cancel := context.WithTimeout(l.ctx, max(timeout, 2*l.Deadline()))
	defer cancel()
	if reader := l.traits.windowReader; reader != nil {
		window, unpin := l.PinWindow()
		defer unpin()
		if l.config.Select != "" {
			projected, release := l.rewritten(window)
			defer release()
			window = projected
		}
		if err := panics.Guard(func() error {
			reader.SeeWindow(sinks.Window{Records: window, Size: l.config.RingWindow, Step: l.config.RingStep})
			return nil
		}); err != nil {
			return resultOf(ctx, err, call.Batch.Len())
		}
	}
	err := l.hand(ctx, &call.Batch)
	l.passLateOn(ctx)
	return resultOf(ctx, err, call.Batch.Len())
}

// FollowTime tells a processor that asks for it the time, until the lane closes. It is called for each
// input. quiet gives a time before which all that arrived there is settled, if there is one.
func (l *Lane) FollowTime(quiet func() (now time.Duration, ok bool)) {
	l.mu.Lock()
	l.quiet = append(l.quiet, quiet)
	first := len(l.quiet) == 1
	l.mu.Unlock()
	if l.traits.ticker == nil || !first {
		return
	}
	l.calls.Go(func() {
		for !clock.WaitFor(l.ctx.Done(), tickInterval) {
			now, ok := l.quietUntil()
			if !ok {
				continue
			}
			if err := panics.Guard(func() error { l.traits.ticker.Tick(now); return nil }); err != nil {
				l.log.refusals.Error().Err(err).Msg("the processor failed")
			}
		}
	})
}

func (l *Lane) quietUntil() (until time.Duration, ok bool) {
	l.mu.Lock()
	inputs := l.quiet
	l.mu.Unlock()
	until = ratecontrol.Never
	for _, quiet := range inputs {
		now, ok := quiet()
		if !ok {
			return 0, false
		}
		until = min(until, now)
	}
	return until, true
}
