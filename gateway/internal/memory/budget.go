// Package memory shares the gateway's memory cap between lanes and intake.
//
// Lanes may use whatever is free. When something is short of memory, spare
// segments go first, and then the holder of the most gives way. So no lane can
// be pushed below an even share of what intake leaves.
package memory

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/ringbuf"
)

// Holder is a lane, as the budget sees it.
type Holder interface {
	HeldBytes() int
	// FreeBytes is the part of that which holds no record.
	FreeBytes() int
	// ReleaseSpare gives back what costs nothing, and reports whether there was any.
	ReleaseSpare() bool
	// Relieve gives back a little at the cost of records, and reports whether it could.
	Relieve() bool
}

// Budget is the pool, and the means to make room in it. Never call it while holding a holder's lock.
type Budget struct {
	Pool *ringbuf.Pool
	// KeepsRecords says that Relieve costs no records, so every holder may be asked.
	KeepsRecords bool

	adding  sync.Mutex
	holders atomic.Pointer[[]Holder]
}

// Add adds a holder.
func (b *Budget) Add(holder Holder) {
	b.adding.Lock()
	defer b.adding.Unlock()
	b.holders.Store(new(append(b.all(), holder)))
}

func (b *Budget) all() []Holder {
	if holders := b.holders.Load(); holders != nil {
		return *holders
	}
	return nil
}

// UsedBytes is the memory in real use: free segments, in the pool or in a ring, do not count.
func (b *Budget) UsedBytes() int {
	used := b.Pool.LimitBytes() - b.Pool.AvailableBytes()
	for _, holder := range b.all() {
		used -= holder.FreeBytes()
	}
	return max(used, 0)
}

// Reclaim frees some memory, and reports whether it is worth trying again.
func (b *Budget) Reclaim() bool {
	var largest Holder
	var largestBytes int
	for _, holder := range b.all() {
		if holder.ReleaseSpare() {
			return true
		}
		if held := holder.HeldBytes(); held > largestBytes {
			largest, largestBytes = holder, held
		}
	}
	if largest != nil && largest.Relieve() {
		return true
	}
	return b.KeepsRecords && slices.ContainsFunc(b.all(), Holder.Relieve)
}

// Get is [ringbuf.Pool.Get], making room if need be.
func (b *Budget) Get(size int) []byte {
	for {
		if buf := b.Pool.Get(size); buf != nil || !b.Reclaim() {
			return buf
		}
	}
}

// Reserve is [ringbuf.Pool.Reserve], making room if need be.
func (b *Budget) Reserve(bytes int) bool {
	for !b.Pool.Reserve(bytes) {
		if !b.Reclaim() {
			return false
		}
	}
	return true
}

// Release undoes Reserve.
func (b *Budget) Release(bytes int) { b.Pool.Release(bytes) }
