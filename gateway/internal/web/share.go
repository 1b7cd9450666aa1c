package web

import (
	"container/list"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/memory"
)

const (
	// Readers may take this part of the memory cap.
	readersPart = 8
	// freeBytes of a request or an answer are covered by the connection's buffers.
	freeBytes = 4 << 10
	// Claims up to smallBytes have room of their own, so that large readers cannot lock out statistics.
	smallBytes = 128 << 10
	// A client that has made no progress for stallTime gives way to another.
	stallTime     = 500 * time.Millisecond
	sharePatience = 5 * time.Second

	busyMessage = "the memory for readers is in use; try again, or raise --max-memory"
)

// share is the memory that clients hold while they read an answer, or send a request that carries no records.
type share struct {
	budget *memory.Budget
	quota  *memory.Quota

	mu      sync.Mutex
	waiting list.List // of *hold that wait for their client, the longest first
}

// hold is one client's part of the share. Its fields are under the share's lock.
type hold struct {
	share                *share
	turn                 *conns.Turn
	bytes, reservedBytes int
	place                *list.Element
	since                time.Time
}

// claim is a wish for memory.
type claim struct {
	bytes   int
	lent    bool // by a ring, which has paid the budget for it
	lasting bool // it may never be given back
	urgent  bool // it cannot wait
}

func newShare(budget *memory.Budget) *share {
	return &share{budget: budget, quota: memory.NewQuota(budget.Pool.LimitBytes() / readersPart)}
}

// take adds to the hold. One client can have no more than the largest claim, and is then alone with it.
func (h *hold) take(c claim, patience time.Duration) bool {
	s := h.share
	s.mu.Lock()
	bytes, small := min(c.bytes, s.quota.LargestClaim()-h.bytes), c.bytes <= smallBytes && !c.lasting
	s.mu.Unlock()
	giveUp := time.Now().Add(patience)
	for wait := time.Duration(0); !s.quota.Claim(bytes, small, wait); {
		if s.cutOffStalled(c.urgent) {
			wait = 0
		} else if wait = min(time.Until(giveUp), stallTime/2); wait <= 0 {
			return false
		}
	}
	reserved := bytes
	if c.lent {
		reserved = 0
	} else if !s.budget.Reserve(bytes) {
		s.quota.Release(bytes)
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h.bytes, h.reservedBytes = h.bytes+bytes, h.reservedBytes+reserved
	return true
}

// fit charges what load has made. If there is no room, it drops that, waits for room and loads again.
func (h *hold) fit(load func() claim, drop func()) bool {
	c := load()
	if c.bytes <= freeBytes || h.take(c, 0) || c.urgent {
		return true
	}
	drop()
	if !h.take(c, sharePatience) {
		return false
	}
	if again := load(); again.bytes > c.bytes {
		again.bytes, again.urgent = again.bytes-c.bytes, true
		h.take(again, 0)
	}
	return true
}

// awaitClient starts the time for which the client has stalled.
func (h *hold) awaitClient() {
	s := h.share
	s.mu.Lock()
	defer s.mu.Unlock()
	h.since = time.Now()
	if h.place != nil {
		s.waiting.MoveToBack(h.place)
	} else if h.bytes > 0 {
		h.place = s.waiting.PushBack(h)
	}
}

// keepOnly gives the rest back, and says that nothing waits for the client.
func (h *hold) keepOnly(bytes int) {
	h.share.mu.Lock()
	defer h.share.mu.Unlock()
	h.shrink(bytes)
}

func (h *hold) shrink(toBytes int) {
	s := h.share
	if h.place != nil {
		s.waiting.Remove(h.place)
		h.place = nil
	}
	if h.bytes > toBytes {
		s.budget.Release(max(h.reservedBytes-toBytes, 0))
		s.quota.Release(h.bytes - toBytes)
		h.bytes, h.reservedBytes = toBytes, min(h.reservedBytes, toBytes)
	}
}

func (s *share) cutOffStalled(urgent bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting.Len() == 0 {
		return false
	}
	h := s.waiting.Front().Value.(*hold)
	if !urgent && time.Since(h.since) < stallTime {
		return false
	}
	h.turn.Abort()
	h.shrink(0)
	return true
}
