package skyline

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	heartbeatInterval = time.Second
	// Retries begin so far apart, and slow down to the heartbeat. They are jittered, or all sites would return at once.
	firstRetryPause = 100 * time.Millisecond
)

// Upstream carries one message to a [Merger], and its reply back.
type Upstream func(ctx context.Context, message []byte) (reply []byte, err error)

// Forward sends the processor's deltas, and a sign of life each second. It
// retries for ever, and passes each attempt's error, or nil, to report. It
// returns once the processor is closed and its last step delivered, or when ctx ends. The processor needs a Site.
func (p *Processor) Forward(ctx context.Context, upstream Upstream, report func(error)) {
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval = firstRetryPause, heartbeatInterval
	for {
		finished, err := p.Flush(ctx, upstream)
		report(err)
		if finished {
			return
		}
		wake, pause := p.outbox.wake, heartbeatInterval
		if err != nil {
			wake, pause = nil, retries.NextBackOff()
		} else {
			retries.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(pause):
		}
	}
}

// Flush is one round of Forward: it sends at least one message, and then all
// that is waiting. finished says that the processor is closed and nothing is left.
func (p *Processor) Flush(ctx context.Context, upstream Upstream) (finished bool, err error) {
	for more := true; more; {
		p.mu.Lock()
		next := p.outbox.next(p.maintainer, p.inexactUntil.Load())
		p.mu.Unlock()
		answer, err := exchange(ctx, upstream, next)

		p.mu.Lock()
		if p.outbox.noteAttempt(err); err == nil {
			p.outbox.confirm(next, answer)
			for _, d := range next.Deltas {
				p.counts.Sent += uint64(len(d.Points))
			}
		}
		more, finished = p.outbox.hasMore(), next.Stopped
		p.mu.Unlock()
		if err != nil {
			return false, err
		}
	}
	return finished, nil
}

func exchange(ctx context.Context, upstream Upstream, m message) (answer reply, err error) {
	text, err := upstream(ctx, encode(m))
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("the answer is not a coordinator's: %w", err)
	}
	return answer, nil
}
