package lane

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// watchedRange is records whose sender wants to know when every lane has settled them.
type watchedRange struct {
	seq, end  uint64
	unsettled uint64 // records times lanes
	settled   func()
}

// Watchlist is a [Feed] that follows such ranges. All lanes number records alike.
type Watchlist struct {
	inUse  atomic.Bool // spares other gateways the lock
	mu     sync.Mutex
	ranges []watchedRange // in order
}

// Add asks for settled to be called, with a lane's lock held, when so many lanes have settled the records.
func (w *Watchlist) Add(seq uint64, records, lanes int, settled func()) {
	w.inUse.Store(true)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ranges = append(w.ranges, watchedRange{seq, seq + uint64(records), uint64(records * lanes), settled})
}

func (w *Watchlist) dropLast() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ranges = w.ranges[:len(w.ranges)-1]
}

// overlapping is called with the lock held.
func (w *Watchlist) overlapping(run ringbuf.Run) []watchedRange {
	find := func(seq uint64, bound func(watchedRange) uint64) int {
		i, _ := slices.BinarySearchFunc(w.ranges, seq, func(r watchedRange, seq uint64) int { return cmp.Compare(bound(r), seq) })
		return i
	}
	first := find(run.Seq+1, func(r watchedRange) uint64 { return r.end })
	return w.ranges[first:max(first, find(run.Seq+uint64(run.Count), func(r watchedRange) uint64 { return r.seq }))]
}

// Redelivers reports whether a run has watched records, which their broker will send again.
func (w *Watchlist) Redelivers(run ringbuf.Run) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.overlapping(run)) > 0
}

// Settled books one lane's outcome.
func (w *Watchlist) Settled(run ringbuf.Run, _ ratecontrol.Outcome) {
	if !w.inUse.Load() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	ranges := w.overlapping(run)
	for i := range ranges {
		r := &ranges[i]
		r.unsettled -= min(r.end, run.Seq+uint64(run.Count)) - max(r.seq, run.Seq)
		if r.unsettled == 0 {
			r.settled()
			r.settled = nil
		}
	}
	for len(w.ranges) > 0 && w.ranges[0].unsettled == 0 {
		w.ranges = w.ranges[1:]
	}
}
