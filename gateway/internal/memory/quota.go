package memory

import (
	"sync"
	"time"
)

// Quota bounds how much of the budget one kind of use may take. A quarter of
// it is kept for small claims, so that big or stalled senders cannot lock others out.
type Quota struct {
	limitBytes int

	mu        sync.Mutex
	usedBytes int
	freed     chan struct{} // closed at the next Release, if anyone waits
}

// NewQuota returns a quota of limitBytes.
func NewQuota(limitBytes int) *Quota { return &Quota{limitBytes: limitBytes} }

// LargestClaim is the most that one user can ever hold.
func (q *Quota) LargestClaim() int { return q.limitBytes / 4 * 3 }

// UsedBytes is what has been claimed.
func (q *Quota) UsedBytes() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.usedBytes
}

// Claim takes bytes, waiting up to patience for others to release theirs.
func (q *Quota) Claim(bytes int, small bool, patience time.Duration) bool {
	freed, ok := q.try(bytes, small)
	if ok || patience <= 0 {
		return ok
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for !ok {
		select {
		case <-freed:
			freed, ok = q.try(bytes, small)
		case <-timer.C:
			return false
		}
	}
	return true
}

func (q *Quota) try(bytes int, small bool) (freed <-chan struct{}, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if after := q.usedBytes + bytes; after <= q.LargestClaim() || small && after <= q.limitBytes {
		q.usedBytes = after
		return nil, true
	}
	if q.freed == nil {
		q.freed = make(chan struct{})
	}
	return q.freed, false
}

// Release undoes Claim.
func (q *Quota) Release(bytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.usedBytes -= bytes
	if q.freed != nil {
		close(q.freed)
		q.freed = nil
	}
}

// Account draws on the budget within a quota, and never waits.
type Account struct {
	Budget *Budget
	Quota  *Quota
}

// Reserve reports whether both had room.
func (a *Account) Reserve(bytes int) bool {
	if !a.Quota.Claim(bytes, true, 0) {
		return false
	}
	if !a.Budget.Reserve(bytes) {
		a.Quota.Release(bytes)
		return false
	}
	return true
}

// Release undoes Reserve.
func (a *Account) Release(bytes int) {
	a.Budget.Release(bytes)
	a.Quota.Release(bytes)
}
