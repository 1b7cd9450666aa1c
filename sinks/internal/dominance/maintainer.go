// Package dominance is the skyline algorithm, which the skyline processor and the query engine share.
//
// Invariants:
//
//   - Only candidates are held: points that nothing which stays as long dominates.
//   - A candidate is on the skyline exactly when its last dominator has expired.
package dominance

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/tidegate/tidegate/sinks/internal/dominance/internal/kernel"
)

const (
	// MaxDimensions is the most that a skyline can have.
	MaxDimensions = 16
	// Forever is the Until of a point that never leaves the window.
	Forever = math.MaxInt64

	notHidden = math.MinInt64
	// candidateBytes is about what a candidate costs besides its record and values, with room for holes and growth.
	candidateBytes = 220
)

// Point is a record with its place in space and time.
type Point struct {
	ID     uint64    // adding a point with the ID, values and Until of a candidate does nothing
	Until  int64     // the last time at which it is in the window, on any scale
	Values []float64 // less is better; no NaN
	Record []byte
}

type candidate struct {
	Point
	hiddenUntil int64 // the influence time: the Until of its longest-lived dominator
	slot, event int

	shown   bool // on the skyline at the last Changes
	fresh   bool // added since then
	touched bool // in the list for the next Changes
	gone    bool
}

func (c *candidate) hidden() bool { return c.hiddenUntil != notHidden }

func (c *candidate) bytes() int { return candidateBytes + len(c.Record) + 24*len(c.Values) }

// Maintainer keeps the skyline of points that come in any order and expire. It is not safe for concurrent use.
type Maintainer struct {
	index   index
	events  events
	probe   kernel.Probe
	touched []*candidate
	now     int64
	bytes   int
	size    int
}

// NewMaintainer returns a maintainer for points of 1 to [MaxDimensions] values.
func NewMaintainer(dimensions int) *Maintainer {
	return &Maintainer{index: newIndex(dimensions), probe: make(kernel.Probe, dimensions), now: math.MinInt64}
}

// Add puts a point into the window, unless it has expired. It copies what it keeps.
func (m *Maintainer) Add(p Point) {
	if p.Until < m.now {
		return
	}
	m.tidy()
	m.index.encode(p.Values, m.probe)
	hiddenUntil := m.compare(&p)
	if hiddenUntil >= p.Until {
		return
	}
	p.Values, p.Record = slices.Clone(p.Values), bytes.Clone(p.Record)
	c := &candidate{Point: p, hiddenUntil: hiddenUntil, fresh: true}
	m.index.add(c, p.Values, m.probe)
	m.events.push(c)
	m.touch(c)
	m.bytes += c.bytes()
}

// compare searches from the newest candidate back, drops or hides those that p dominates, and returns p's influence time.
func (m *Maintainer) compare(p *Point) (hiddenUntil int64) {
	x := &m.index
	hiddenUntil = notHidden
	for block := len(x.alive); ; {
		var hits uint64
		if block, hits = kernel.Scan(x.codes, x.alive[:block], m.probe); block < 0 {
			return hiddenUntil
		}
		for hits != 0 {
			lane := bits.Len64(hits) - 1
			hits &^= 1 << lane
			slot := block*kernel.BlockPoints + lane
			switch better, worse := relate(x.valuesAt(slot), p.Values); {
			case better && worse:
				x.falseHits++
			case worse:
				m.dominate(x.slots[slot], p.Until)
			case better:
				// Whatever else p dominates, this one does too; so what is no newer than this one is gone already.
				hiddenUntil = max(hiddenUntil, x.slots[slot].Until)
				if hiddenUntil >= p.Until || hiddenUntil >= x.latestBefore(slot) {
					return hiddenUntil
				}
			case x.slots[slot].ID == p.ID && x.slots[slot].Until == p.Until:
				return Forever
			}
		}
	}
}

// relate says whether a is better than b in some dimension, and whether it is worse in some.
func relate(a, b []float64) (better, worse bool) {
	b = b[:len(a)]
	var below, above uint8
	for d := range a {
		below, above = below|oneIf(a[d] < b[d]), above|oneIf(a[d] > b[d])
	}
	return below != 0, above != 0
}

// oneIf compiles to no branch, which on random data would be mispredicted half the time.
func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

// dominate applies a dominator that lives through until.
func (m *Maintainer) dominate(c *candidate, until int64) {
	switch {
	case c.Until <= until:
		m.drop(c)
	case c.hiddenUntil < until: // only a point that came late hides a newer one
		c.hiddenUntil = until
		m.events.update(c)
		m.touch(c)
	}
}

func (m *Maintainer) drop(c *candidate) {
	m.index.remove(c)
	m.events.remove(c)
	if c.gone = true; c.shown {
		m.touch(c) // its record is needed once more
		return
	}
	m.bytes -= c.bytes()
	c.Record = nil
}

func (m *Maintainer) touch(c *candidate) {
	if !c.touched {
		c.touched, m.touched = true, append(m.touched, c)
	}
}

func (m *Maintainer) tidy() {
	m.index.tidy(m.probe)
	if len(m.touched) > 2*(len(m.events)+m.size)+1024 {
		m.touched = slices.DeleteFunc(m.touched, func(c *candidate) bool { return c.gone && !c.shown })
	}
}

// Advance moves the window on: points whose Until is before now leave it.
func (m *Maintainer) Advance(now int64) {
	m.now = max(m.now, now)
	for len(m.events) > 0 && m.events[0].after < m.now {
		c := m.events[0].candidate
		if c.Until < m.now {
			m.drop(c)
			continue
		}
		c.hiddenUntil = notHidden
		m.events.update(c)
		m.touch(c)
	}
	m.tidy()
}

// NextEvent is the earliest time to which Advance would change anything, or [Forever].
func (m *Maintainer) NextEvent() int64 {
	if len(m.events) == 0 || m.events[0].after == Forever {
		return Forever
	}
	return m.events[0].after + 1
}

// Changes reports how the skyline differs from the last call: first the points
// that left, then those that joined. One that came and went in between is not reported. report may keep the points.
func (m *Maintainer) Changes(report func(p Point, joined bool)) {
	for _, c := range m.touched {
		if c.shown && (c.gone || c.hidden()) {
			if c.shown, m.size = false, m.size-1; c.gone {
				m.bytes -= c.bytes()
			}
			report(c.Point, false)
		}
	}
	for _, c := range m.touched {
		if c.touched, c.fresh = false, false; !c.shown && !c.gone && !c.hidden() {
			c.shown, m.size = true, m.size+1
			report(c.Point, true)
		}
	}
	clear(m.touched)
	m.touched = m.touched[:0]
}

// Skyline is the skyline as of the last Changes, in order of Until and ID.
func (m *Maintainer) Skyline() []Point {
	return m.collect(func(c *candidate) bool { return c.shown })
}

// Settled is the candidates as of the last Changes, less hidden ones that have been dropped since.
func (m *Maintainer) Settled() []Point {
	return m.collect(func(c *candidate) bool { return !c.fresh })
}

// Fresh is the candidates that have been added since the last Changes, in the order in which they came.
func (m *Maintainer) Fresh() (points []Point) {
	for _, c := range m.touched {
		if c.fresh && !c.gone {
			points = append(points, c.Point)
		}
	}
	return points
}

func (m *Maintainer) collect(wanted func(*candidate) bool) (points []Point) {
	for _, e := range m.events {
		if wanted(e.candidate) {
			points = append(points, e.Point)
		}
	}
	for _, c := range m.touched {
		if c.gone && c.shown {
			points = append(points, c.Point)
		}
	}
	slices.SortFunc(points, func(a, b Point) int { return cmp.Or(cmp.Compare(a.Until, b.Until), cmp.Compare(a.ID, b.ID)) })
	return points
}

// Dimensions is the number of values that each point has.
func (m *Maintainer) Dimensions() int { return m.index.dimensions }

// Size is the number of points on the skyline as of the last Changes.
func (m *Maintainer) Size() int { return m.size }

// Candidates is the number of points held.
func (m *Maintainer) Candidates() int { return len(m.events) }

// Bytes is about how much memory the candidates take.
func (m *Maintainer) Bytes() int { return m.bytes }
