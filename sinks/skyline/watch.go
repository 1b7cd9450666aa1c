package skyline

import (
	"slices"
	"sync/atomic"
)

const (
	// A watcher that falls further behind than this is cut off. All watchers share the updates.
	maxWatchLagBytes, maxWatchLagUpdates = 8 << 20, 2048
	// WatchBytes is the memory of a [Watch] of its own.
	WatchBytes = 40 * maxWatchLagUpdates
)

// Watch is a subscription to a skyline's changes.
type Watch struct {
	board    *board
	updates  chan Update
	lagBytes atomic.Int64
	overrun  func()
}

// Updates is closed when the skyline ends or the watcher has fallen too far
// behind: changes are never left out. Pass each update to Done.
func (w *Watch) Updates() <-chan Update { return w.updates }

// Done says that an update has been dealt with.
func (w *Watch) Done(u Update) { w.lagBytes.Add(-int64(len(u.Lines))) }

// OnOverrun has cutOff called if the watcher falls too far behind. It must not block.
func (w *Watch) OnOverrun(cutOff func()) {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	w.overrun = cutOff
}

// Close ends the subscription.
func (w *Watch) Close() {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	w.board.watches = slices.DeleteFunc(w.board.watches, func(other *Watch) bool { return other == w })
}

func (w *Watch) offer(u Update) bool {
	if w.lagBytes.Load() > maxWatchLagBytes || len(w.updates) == cap(w.updates) {
		close(w.updates)
		w.overrun()
		return false
	}
	w.lagBytes.Add(int64(len(u.Lines)))
	w.updates <- u
	return true
}
