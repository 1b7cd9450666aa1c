package lane

import (
	"errors"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
)

// cancelGrace is how long a processor has to return once its context has ended at shutdown.
const cancelGrace = 500 * time.Millisecond

// Close follows Drain. It settles what is pending, unless the journal has it, and closes the processor.
func (l *Lane) Close() error {
	l.mu.Lock()
	l.closed = true
	l.timer.Stop()
	if !l.durable() {
		l.dispatcher.Close(l.clock.Now())
	} else {
		l.dispatcher.Suspend(l.clock.Now())
		l.tendDisk()
	}
	l.mu.Unlock()

	return errors.Join(l.closeProcessor(), l.shedTo.Close())
}

// Drain waits up to the deadline for what is pending.
func (l *Lane) Drain() {
	drained := make(chan struct{})
	l.mu.Lock()
	l.drained = drained
	l.pump(l.clock.Now())
	l.mu.Unlock()

	// Records that are never shed for their deadline get more time, for as long as the job works through them.
	keepsLate := !l.durable() && (l.config.Rejects || l.config.DryRun)
	giveUp := time.Now().Add(l.config.SinkTimeout)
	for before := l.Pending(); !clock.WaitFor(drained, l.Deadline()) && keepsLate && time.Now().Before(giveUp); {
		left := l.Pending()
		if left == before {
			return
		}
		before = left
	}
}

func (l *Lane) closeProcessor() error {
	l.cancel()
	returned := make(chan struct{})
	go func() {
		l.calls.Wait()
		close(returned)
	}()
	if !clock.WaitFor(returned, cancelGrace) || l.traits.closer == nil {
		return nil // closing a processor in the middle of a call would not be safe
	}
	finish := l.traits.closer.Close
	if l.traits.suspender != nil && l.durable() {
		finish = l.traits.suspender.Suspend
	}
	if err := finish(); err != nil {
		return fmt.Errorf("closing %s: %w", l.Name(), err)
	}
	return nil
}
