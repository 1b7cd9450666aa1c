package gateway

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidegate/tidegate/gateway/queries"
)

// cancelGrace is how long a processor has to return once its context has ended at shutdown.
const cancelGrace = 500 * time.Millisecond

// close follows drain. It settles what is pending, unless the journal has it, and closes the processor.
func (l *lane) close() error {
	l.mu.Lock()
	l.closed = true
	l.timer.Stop()
	l.mu.Unlock()
	if l.history != nil {
		l.flushHistory()
	}
	l.mu.Lock()
	if l.disk == nil {
		l.dispatcher.Close(l.clock.now())
	} else {
		l.dispatcher.Suspend(l.clock.now())
		l.tendDisk()
	}
	l.mu.Unlock()

	if l.keeper == nil {
		return errors.Join(l.closeProcessor(), l.closeArchive())
	}
	return errors.Join(l.closeProcessor(), l.closeArchive(), l.keeper.Close())
}

// drain waits up to the deadline for what is pending.
func (l *lane) drain() {
	drained := make(chan struct{})
	l.mu.Lock()
	l.drained = drained
	l.pump(l.clock.now())
	l.mu.Unlock()

	// Records that are never shed for their deadline get more time, for as long as the job works through them.
	keepsLate := l.disk == nil && (l.config.Overflow == OverflowReject || l.config.DryRun)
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
	finish := closer.Close
	if registry, ok := l.processor.(*queries.Registry); ok && l.disk != nil {
		finish = registry.Suspend // its open windows go on after the restart
	}
	if err := finish(); err != nil {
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
