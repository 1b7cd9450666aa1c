package dominance

import (
	"bytes"
	"slices"
)

// table is a skyline whose points can be withdrawn, so it holds the beaten ones too.
// Withdrawing one that is on the skyline costs a pass over all, once for each call of Changes.
type table struct {
	roster
	dimensions int
	byID       map[uint64]*candidate
	unbeaten   *Maintainer // as of the last Changes; nil once one of them has left
	expired    func(Point)
}

func (t *table) Add(p Point) {
	p.Values, p.Record = slices.Clone(p.Values), bytes.Clone(p.Record)
	t.byID[p.ID] = &candidate{Point: p, hiddenUntil: notHidden, fresh: true, beaten: true}
	t.forgetGone()
	t.enrol(t.byID[p.ID])
}

func (t *table) withdraw(id uint64) {
	c := t.byID[id]
	if delete(t.byID, id); c.shown {
		t.unbeaten = nil
	}
	t.release(c)
}

func (t *table) Advance(now int64) {
	for len(t.events) > 0 && t.events[0].Until < now {
		t.expired(t.events[0].Point)
		t.withdraw(t.events[0].ID)
	}
}

func (t *table) Changes(report func(p Point, joined bool)) {
	offer := func(c *candidate) { t.unbeaten.Add(Point{ID: c.ID, Until: Forever, Values: c.Values}) }
	if t.unbeaten == nil {
		t.unbeaten = NewMaintainer(t.dimensions)
		for _, e := range t.events { // first, since they rule out most of the rest at once
			if e.shown {
				e.beaten = true
				t.touch(e.candidate)
				offer(e.candidate)
			}
		}
		for _, e := range t.events {
			if !e.shown && !e.fresh {
				offer(e.candidate)
			}
		}
	}
	for _, c := range t.touched {
		if c.fresh && !c.gone {
			offer(c)
		}
	}
	t.unbeaten.Changes(func(p Point, joined bool) {
		t.byID[p.ID].beaten = !joined
		t.touch(t.byID[p.ID])
	})
	t.roster.Changes(report)
}

func (t *table) Bytes() int { return t.bytes + t.size*(candidateBytes+24*t.dimensions) }
