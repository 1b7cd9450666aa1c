package queries

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
)

// sinkPatience is how long a batch waits for a sink to make room. It holds up checkpoints meanwhile, so it then fails and comes again.
const sinkPatience = 100 * time.Millisecond

// Subscription is a sink's place in a query's rows. It is saved with the query.
type Subscription struct {
	results  *Results
	id       string
	lossless bool
	reading  atomic.Bool
	cursor   atomic.Uint64 // the rows up to here are settled
	progress chan struct{}

	mu     sync.Mutex // no other is taken while it is held
	counts SinkStatus
	early  map[uint64]SinkStatus // rows that were settled ahead of their turn, by the cursor before them
}

// Subscribe adds a sink to a query, before the first record and before Restore, which knows it by id. Rows are kept for
// a lossless one beyond every limit, and the registry takes no more records until it has caught up.
func (r *Results) Subscribe(id string, lossless bool) *Subscription {
	s := &Subscription{results: r, id: id, lossless: lossless, progress: make(chan struct{}, 1), early: map[uint64]SinkStatus{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscriptions = append(r.subscriptions, s)
	return s
}

// Read is [Results.Read].
func (s *Subscription) Read(after uint64, limit int) Page {
	s.reading.Store(true)
	return s.results.Read(after, limit)
}

// Settle books the rows that follow a cursor. It never waits for the query.
func (s *Subscription) Settle(after uint64, rows SinkStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.early[after] = rows
	for next, ok := s.early[s.counts.Cursor()]; ok; next, ok = s.early[s.counts.Cursor()] {
		delete(s.early, s.counts.Cursor())
		s.counts.add(next)
	}
	s.cursor.Store(s.counts.Cursor())
	select {
	case s.progress <- struct{}{}:
	default:
	}
}

// Status accounts for every row so far.
func (s *Subscription) Status() SinkStatus {
	counts := s.settled() // before the rows, so that it is not ahead of them
	s.results.mu.Lock()
	defer s.results.mu.Unlock()
	counts.Pending = s.results.total() - counts.Cursor()
	return counts
}

func (s *Subscription) settled() SinkStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

func (s *Subscription) resume(counts SinkStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts = counts
	s.cursor.Store(counts.Cursor())
}

// awaitSinks reports whether the rows are within their limits, once lossless sinks have had a moment to take some.
// Nothing waits for a sink that does not read yet, as during recovery.
func (r *Results) awaitSinks() bool {
	giveUp := time.Now().Add(sinkPatience)
	for slowest := r.holdingUp(); slowest != nil && slowest.reading.Load(); slowest = r.holdingUp() {
		if !clock.WaitFor(slowest.progress, time.Until(giveUp)) {
			return false
		}
	}
	return true
}

// holdingUp is the sink for which rows are kept beyond the limits, if any.
func (r *Results) holdingUp() *Subscription {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fit()
	if !r.overLimit() && r.heldBytes == r.reservedBytes {
		return nil
	}
	return r.waitingForOldest()
}

// waitingForOldest is a lossless sink that has not had the oldest row, if any.
func (r *Results) waitingForOldest() *Subscription {
	for _, s := range r.subscriptions {
		if s.lossless && s.cursor.Load() <= r.gone {
			return s
		}
	}
	return nil
}

func (r *Results) subscribers() []*Subscription {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.subscriptions
}

// Close follows the last row of a query that has ended. A deleted query gives its memory back once its sinks are done.
func (s *Subscription) Close() {
	r := s.results
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closedSubscriptions++
	r.fit()
}
