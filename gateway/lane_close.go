package gateway

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// cancelGrace is how long a processor has to return once its context has ended at shutdown.
const cancelGrace = 500 * time.Millisecond

// close waits up to the deadline for what is pending, settles the rest and closes the processor.
func (l *lane) close() error {
	l.drain()
	l.mu.Lock()
	l.closed = true
	l.timer.Stop()
	l.mu.Unlock()
	if l.history != nil {
		l.flushHistory()
	}
	l.mu.Lock()
	l.dispatcher.Close(l.clock.now())
	l.mu.Unlock()

	if l.keeper == nil {
		return errors.Join(l.closeProcessor(), l.closeArchive())
	}
	return errors.Join(l.closeProcessor(), l.closeArchive(), l.keeper.Close())
}

func (l *lane) drain() {
	drained := make(chan struct{})
	l.mu.Lock()
	l.drained = drained
	l.pump(l.clock.now())
	l.mu.Unlock()

	// Records that are never shed for their deadline get more time, for as long as the job works through them.
	keepsLate := l.config.Overflow == OverflowReject || l.config.DryRun
	giveUp := time.Now().Add(l.config.SinkTimeout)
	for before := l.pending(); !waitFor(drained, l.currentDeadline()) && keepsLate && time.Now().Before(giveUp); {
		left := l.pending()
		if left == before {
			return
		}
		before = left
	}
}

func (l *lane) pending() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.Ledger().Pending
}

func (l *lane) closeProcessor() error {
	l.cancel()
	returned := make(chan struct{})
	go func() {
		l.calls.Wait()
		close(returned)
	}()
	closer, ok := l.processor.(io.Closer)
	if !waitFor(returned, cancelGrace) || !ok {
		return nil // closing a processor in the middle of a call would not be safe
	}
	if err := closer.Close(); err != nil {
		return fmt.Errorf("closing %s: %w", l.name, err)
	}
	return nil
}

func waitFor(done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}
