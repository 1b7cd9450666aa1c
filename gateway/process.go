package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

const tickInterval = 100 * time.Millisecond

// probeDeadlines is how many deadlines a probe is waited for, and so how many probes a hung job can collect.
const probeDeadlines = 16

// process runs one call through the processor, outside the lane's lock.
func (l *lane) process(call *ratecontrol.Call) (ratecontrol.Result, error) {
	timeout := l.config.SinkTimeout
	if call.Probe {
		timeout = min(timeout, probeDeadlines*l.currentDeadline())
	}
	ctx, cancel := context.WithTimeout(l.ctx, max(timeout, 2*l.currentDeadline()))
	defer cancel()
	err := panics.Guard(func() error {
		if reader, ok := l.processor.(sinks.WindowReader); ok {
			window, unpin := l.pinWindow()
			defer unpin()
			reader.SeeWindow(sinks.Window{Records: window, Size: l.config.RingWindow, Step: l.config.RingStep})
		}
		batch, release := l.weighed(&call.Batch)
		defer release()
		return l.processor.Process(ctx, batch)
	})
	return resultOf(ctx, err), err
}

// tick tells a processor the time whenever its lane is idle, until the lane closes.
func (g *Gateway) tick(l *lane, processor sinks.Ticker) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		g.commitMu.Lock() // no record is on its way in with an earlier time
		l.mu.Lock()
		now, idle := g.arrivalTime(), l.dispatcher.Ledger().Pending == 0 && !g.store.appending()
		l.mu.Unlock()
		g.commitMu.Unlock()
		if !idle {
			continue
		}
		if err := panics.Guard(func() error { processor.Tick(now); return nil }); err != nil {
			l.log.refusals.Error().Err(err).Msg("the processor failed")
		}
	}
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
	result := ratecontrol.Result{Verdict: ratecontrol.Failed, Busy: errors.Is(err, sinks.ErrBusy)}
	if retry, ok := errors.AsType[*sinks.RetryAfter](err); ok {
		result.RetryAfter = retry.Wait
	}
	return result
}
