package skyline

import (
	"context"
	"time"
)

const (
	minSnapshotInterval = 5 * time.Second
	// retentionMargin allows for messages that are delayed, and for the time that a replay takes.
	retentionMargin = time.Minute
)

func (s Spec) snapshotInterval() time.Duration { return max(s.Window/2, minSnapshotInterval) }

// Retention is how long a log must keep the messages of [Processor.Broadcast]: long enough to hold a
// snapshot of each running site, and the last words of each site whose records are still in the window.
func (s Spec) Retention() time.Duration { return s.Window + s.snapshotInterval() + retentionMargin }

// Spec is the skyline that the processor keeps.
func (p *Processor) Spec() Spec { return p.spec }

// Broadcast is [Processor.Forward] to a log that mergers read and do not answer. Since none can ask for a
// snapshot, one is sent every half window, after an outage, in which the log may have been lost, and at the end.
func (p *Processor) Broadcast(ctx context.Context, publish func(ctx context.Context, message []byte) error, report func(error)) {
	p.mu.Lock()
	p.outbox.snapshotAtStop, p.outbox.known = true, true // the log keeps what an earlier run sent
	p.mu.Unlock()
	due, noReply := time.Now().Add(p.spec.snapshotInterval()), encode(reply{})
	p.Forward(ctx, func(ctx context.Context, message []byte) ([]byte, error) {
		if err := publish(ctx, message); err != nil {
			return nil, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if now := time.Now(); p.outbox.unreachable || !now.Before(due) {
			p.outbox.repeatSnapshot, due = true, now.Add(p.spec.snapshotInterval())
		}
		return noReply, nil
	}, report)
}
