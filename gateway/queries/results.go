package queries

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/sinks"
)

const (
	// rowOverheadBytes covers a row's place in the list, which may be half empty, and the rounding of its allocation.
	rowOverheadBytes = 64
	pageBytes        = 1 << 20
)

// limits are what each query of a registry may keep.
type limits struct {
	rows   int
	bytes  atomic.Int64
	memory sinks.Memory // nil for no cap
}

// Results are the newest rows of one query.
type Results struct {
	limits *limits

	mu            sync.Mutex
	rows          [][]byte
	gone          uint64   // how many came before rows[0]
	starts        []uint64 // the cursors before the last windows
	heldBytes     int
	reservedBytes int // less only while rows wait for a lossless sink
	state         State
	reason        string
	changed       chan struct{} // closed at the next row or the end, if anyone waits

	subscriptions       []*Subscription
	closedSubscriptions int
	deleted             bool
}

// Page is a stretch of results.
type Page struct {
	Rows   [][]byte // read-only; each a JSON object and a newline
	Cursor uint64   // where the next page begins
	Missed uint64   // rows between the cursor that was given and Rows that are no longer kept
	More   bool     // further rows are there already
	State  State
	Reason string
	// Changed is closed when there is more to read, or the query ends. It is nil if that is so already.
	Changed <-chan struct{}
}

// Read returns up to limit rows, and about 1 MiB at most, that follow a cursor.
// A cursor beyond the last row gives a page with no rows and a lower Cursor.
func (r *Results) Read(after uint64, limit int) Page {
	r.mu.Lock()
	defer r.mu.Unlock()
	page := Page{State: r.state, Reason: r.reason, Missed: r.gone - min(after, r.gone)}
	page.Cursor = min(after+page.Missed, r.total())
	var size int
	for _, row := range r.rows[page.Cursor-r.gone:] {
		if page.More = len(page.Rows) >= limit || size >= pageBytes; page.More {
			break
		}
		page.Rows, size = append(page.Rows, row), size+len(row)
		page.Cursor++
	}
	if !page.More && r.state == Running {
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		page.Changed = r.changed
	}
	return page
}

func (r *Results) total() uint64 { return r.gone + uint64(len(r.rows)) }

// add keeps a copy of lines, and lets the oldest rows go as the limits and the memory cap demand.
func (r *Results) add(lines []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range bytes.Lines(lines) {
		r.rows, r.heldBytes = append(r.rows, bytes.Clone(line)), r.heldBytes+len(line)+rowOverheadBytes
		r.trim()
	}
	r.fit()
	if len(lines) > 0 {
		r.announce()
	}
}

// fit brings the rows within the limits and the memory cap, as far as lossless sinks allow.
func (r *Results) fit() {
	r.trim()
	if r.deleted && r.closedSubscriptions == len(r.subscriptions) {
		r.gone, r.rows, r.heldBytes = r.total(), nil, 0
	}
	memory := r.limits.memory
	for memory != nil && r.heldBytes > r.reservedBytes && !memory.Reserve(r.heldBytes-r.reservedBytes) {
		for halfway := (r.heldBytes + r.reservedBytes) / 2; r.heldBytes > halfway; r.dropOldest() {
			if r.waitingForOldest() != nil {
				return
			}
		}
	}
	if memory != nil && r.heldBytes < r.reservedBytes {
		memory.Release(r.reservedBytes - r.heldBytes)
	}
	r.reservedBytes = r.heldBytes
}

func (r *Results) trim() {
	for r.overLimit() && r.waitingForOldest() == nil {
		r.dropOldest()
	}
}

// overLimit spares the newest row, so that even one over the limit can be read.
func (r *Results) overLimit() bool {
	return len(r.rows) > r.limits.rows || len(r.rows) > 1 && int64(r.heldBytes) > r.limits.bytes.Load()
}

func (r *Results) dropOldest() {
	r.heldBytes -= len(r.rows[0]) + rowOverheadBytes
	r.rows[0] = nil
	r.rows = r.rows[1:]
	r.gone++
}

func (r *Results) announce() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *Results) end(state State, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state == Running {
		r.state, r.reason = state, reason
		r.announce()
	}
}

func (r *Results) discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deleted = true
	r.fit()
}

func (r *Results) describe(s *Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.State, s.Reason, s.Rows, s.KeptRows, s.KeptBytes = r.state, r.reason, r.total(), len(r.rows), r.heldBytes
}

func (r *Results) running() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state == Running
}
