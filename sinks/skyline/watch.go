package skyline

import (
	"slices"
	"sync/atomic"
)

// maxWatchLagBytes is how far a watcher may fall behind before it is cut off.
const maxWatchLagBytes = 8 << 20

// Watch is a subscription to a skyline's changes.
type Watch struct {
	board    *board
	updates  chan Update
	lagBytes atomic.Int64
}

// Updates is closed when the skyline ends or the watcher has fallen too far
// behind: changes are never left out. Pass each update to Done.
func (w *Watch) Updates() <-chan Update { return w.updates }

// Done says that an update has been dealt with.
func (w *Watch) Done(u Update) { w.lagBytes.Add(-int64(len(u.Lines))) }

// Close ends the subscription.
func (w *Watch) Close() {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	w.board.watches = slices.DeleteFunc(w.board.watches, func(other *Watch) bool { return other == w })
}

func (w *Watch) offer(u Update) bool {
	if w.lagBytes.Load() > maxWatchLagBytes || len(w.updates) == cap(w.updates) {
		close(w.updates)
		return false
	}
	w.lagBytes.Add(int64(len(u.Lines)))
	w.updates <- u
	return true
}
