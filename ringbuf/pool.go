package ringbuf

import "sync"

// SegmentBytes is the size of a pooled segment. A larger record gets a segment of its own size.
const SegmentBytes = 64 << 10

// Pool is a memory budget, and a store of free segments that count toward it.
type Pool struct {
	limitBytes int

	mu        sync.Mutex
	usedBytes int // free segments included
	free      [][]byte
	untouched int // free segments that nobody has needed since the last Trim
}

// NewPool returns a pool that hands out at most limitBytes.
func NewPool(limitBytes int) *Pool { return &Pool{limitBytes: limitBytes} }

// Get returns an empty buffer with room for at least size bytes, or nil if the budget is spent.
func (p *Pool) Get(size int) []byte {
	size = max(size, SegmentBytes)
	p.mu.Lock()
	if size == SegmentBytes && len(p.free) > 0 {
		buf := p.popFree()
		p.mu.Unlock()
		return buf
	}
	ok := p.reserve(size)
	p.mu.Unlock()
	if !ok {
		return nil
	}
	return make([]byte, 0, size)
}

// Put takes back a buffer that Get returned.
func (p *Pool) Put(buf []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cap(buf) == SegmentBytes && p.usedBytes <= p.limitBytes {
		p.free = append(p.free, buf[:0])
		return
	}
	p.usedBytes -= cap(buf)
}

// Reserve charges the budget for memory that the caller allocates itself. It reports whether there was room.
func (p *Pool) Reserve(bytes int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reserve(bytes)
}

// Release undoes Reserve.
func (p *Pool) Release(bytes int) { p.charge(-bytes) }

// Trim hands the free segments that went unused since the last Trim to the garbage collector.
func (p *Pool) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.untouched > 0 {
		p.untouched--
		p.popFree()
		p.usedBytes -= SegmentBytes
	}
	p.untouched = len(p.free)
}

// UsedBytes is the part of the budget that is allocated, free segments included.
func (p *Pool) UsedBytes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.usedBytes
}

// AvailableBytes is what Get and Reserve could still hand out.
func (p *Pool) AvailableBytes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.available()
}

// LimitBytes is the budget.
func (p *Pool) LimitBytes() int { return p.limitBytes }

func (p *Pool) available() int { return p.limitBytes - p.usedBytes + len(p.free)*SegmentBytes }

func (p *Pool) reserve(bytes int) bool {
	if bytes > p.available() {
		return false
	}
	for p.usedBytes+bytes > p.limitBytes {
		p.popFree()
		p.usedBytes -= SegmentBytes
	}
	p.usedBytes += bytes
	return true
}

// charge cannot fail: it is for bookkeeping that a ring needs in order to give memory back.
func (p *Pool) charge(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.usedBytes += bytes
}

func (p *Pool) popFree() []byte {
	last := len(p.free) - 1
	buf := p.free[last]
	p.free[last] = nil
	p.free = p.free[:last]
	p.untouched = min(p.untouched, last)
	return buf
}
