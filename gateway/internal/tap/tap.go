// Package tap copies records to those who watch them pass. A watcher that falls behind misses records, and holds nothing up.
package tap

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/ringbuf"
)

// BufferBytes is the most that a tap holds between two drains, unless one record is larger.
const BufferBytes = 512 << 10

// Point is a place that records pass. Its zero value has no tap.
type Point struct {
	changing sync.Mutex
	taps     atomic.Pointer[[]*Tap] // nil until the first
}

// Tap is one watcher's copy.
type Tap struct {
	mu     sync.Mutex
	lines  []byte
	missed uint64
}

// Attach gives t all that passes until detach is called.
func (p *Point) Attach(t *Tap) (detach func()) {
	p.change(func(taps []*Tap) []*Tap { return append(taps, t) })
	return func() {
		p.change(func(taps []*Tap) []*Tap { return slices.DeleteFunc(taps, func(other *Tap) bool { return other == t }) })
	}
}

func (p *Point) change(edit func([]*Tap) []*Tap) {
	p.changing.Lock()
	defer p.changing.Unlock()
	var taps []*Tap
	if old := p.taps.Load(); old != nil {
		taps = slices.Clone(*old)
	}
	p.taps.Store(new(edit(taps)))
}

// Pass takes records that each end in a newline, or no lines for records whose bytes are gone. p may be nil.
func (p *Point) Pass(lines []byte, count int) {
	if p == nil || p.taps.Load() == nil {
		return
	}
	for _, t := range *p.taps.Load() {
		t.take(ringbuf.Run{Lines: lines, Count: count})
	}
}

func (t *Tap) take(run ringbuf.Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var fits ringbuf.Run
	if run.Lines != nil && t.missed == 0 {
		if fits, _ = run.CutBytes(BufferBytes - len(t.lines)); len(t.lines)+fits.Count == 0 {
			fits, _ = run.Cut(1)
		}
	}
	t.lines, t.missed = append(t.lines, fits.Lines...), t.missed+uint64(run.Count-fits.Count)
}

// Drain returns the records since its last call, and how many more came after them. It takes over spare.
func (t *Tap) Drain(spare []byte) (lines []byte, missed uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines, missed, t.lines, t.missed = t.lines, t.missed, spare[:0], 0
	return lines, missed
}
