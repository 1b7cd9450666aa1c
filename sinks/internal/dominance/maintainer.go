// Package dominance is the skyline algorithm, which the skyline processor and the query engine share.
//
// Invariants:
//
//   - Only candidates are held: points that nothing which stays as long dominates.
//   - A candidate is on the skyline exactly when its last dominator has expired.
package dominance

import (
	"bytes"
	"math"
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
	spot        *spot // only in a table, which has no influence times

	shown   bool // on the skyline at the last Changes
	fresh   bool // added since then
	touched bool // in the list for the next Changes
	gone    bool
	tied    bool // in the maintainer's ties
}

type identity struct {
	id    uint64
	until int64
}

func (c *candidate) hidden() bool { return c.hiddenUntil != notHidden }

func (c *candidate) bytes() int { return candidateBytes + len(c.Record) + 24*len(c.Values) }

// Maintainer keeps the skyline of points that come in any order and expire. It is not safe for concurrent use.
type Maintainer struct {
	roster
	index index
	probe kernel.Probe
	ties  map[identity]*candidate // all that have an equal, since a search stops at the first of them
	now   int64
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
	hiddenUntil, tied := m.compare(&p)
	if hiddenUntil >= p.Until {
		return
	}
	p.Values, p.Record = slices.Clone(p.Values), bytes.Clone(p.Record)
	c := &candidate{Point: p, hiddenUntil: hiddenUntil, fresh: true}
	if tied {
		m.tie(c)
	}
	m.index.add(c, p.Values, m.probe)
	m.enrol(c)
}

// compare searches from the newest candidate back, drops or hides those that p dominates, and returns p's influence time, and whether p has an equal.
func (m *Maintainer) compare(p *Point) (hiddenUntil int64, tied bool) {
	x := &m.index
	hiddenUntil = notHidden
	for slot := range x.hits(m.probe) {
		switch better, worse := relate(x.valuesAt(slot), p.Values); {
		case better && worse:
			x.falseHits++
		case worse:
			m.dominate(x.slots[slot], p.Until)
		case better:
			// Whatever else p dominates, this one does too; so what is no newer than this one is gone already.
			hiddenUntil = max(hiddenUntil, x.untils[slot])
			if hiddenUntil >= p.Until || hiddenUntil >= x.latestBefore(slot) {
				return hiddenUntil, tied
			}
		default:
			equal := x.slots[slot]
			m.tie(equal)
			if same := m.ties[identity{p.ID, p.Until}]; same != nil && slices.Equal(same.Values, p.Values) {
				return Forever, true
			}
			// An equal has p's dominators, and has done to the others all that p would, for as long as it lives.
			if tied = true; equal.Until >= min(p.Until, x.latestBefore(slot)) {
				return max(hiddenUntil, equal.hiddenUntil), true
			}
		}
	}
	return hiddenUntil, tied
}

func (m *Maintainer) tie(c *candidate) {
	if m.ties == nil {
		m.ties = map[identity]*candidate{}
	}
	if !c.tied {
		c.tied, m.ties[identity{c.ID, c.Until}] = true, c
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
	m.release(c)
	if c.tied {
		delete(m.ties, identity{c.ID, c.Until})
	}
}

func (m *Maintainer) tidy() {
	m.index.tidy(m.probe)
	m.forgetGone()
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

// Dimensions is the number of values that each point has.
func (m *Maintainer) Dimensions() int { return m.index.dimensions }
