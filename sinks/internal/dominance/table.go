package dominance

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// spotBytes is about what a spot costs besides its values.
const spotBytes = 128

// table is a skyline whose points can be withdrawn, so it holds the beaten ones too. Equal points share a spot.
// Emptying a spot that is on the skyline costs a pass over all, once for each call of Changes.
type table struct {
	roster
	dimensions int
	byID       map[uint64]*candidate
	spots      map[string]*spot // by their values
	standing   map[uint64]*spot // those in unbeaten, by their IDs there
	unbeaten   *Maintainer      // as of the last Changes; nil once one of its spots is empty
	offered    uint64
	expired    func(Point)
}

type spot struct {
	points   []*candidate // each knows its slot here
	id       uint64       // 0 until it has been offered to unbeaten
	unbeaten bool
}

func newTable(dimensions int, expired func(Point)) *table {
	return &table{dimensions: dimensions, byID: map[uint64]*candidate{}, spots: map[string]*spot{}, expired: expired}
}

func keyOf(values []float64) string {
	key := make([]byte, 0, 8*MaxDimensions)
	for _, value := range values {
		key = binary.LittleEndian.AppendUint64(key, orderKey(value))
	}
	return string(key)
}

func (t *table) Add(p Point) {
	p.Values, p.Record = slices.Clone(p.Values), bytes.Clone(p.Record)
	key := keyOf(p.Values)
	at := t.spots[key]
	if at == nil {
		at = new(spot)
		t.spots[key] = at
	}
	c := &candidate{Point: p, hiddenUntil: notHidden, fresh: true, spot: at, slot: len(at.points)}
	t.byID[p.ID], at.points = c, append(at.points, c)
	t.forgetGone()
	t.enrol(c)
}

func (t *table) withdraw(id uint64) {
	c := t.byID[id]
	at, last := c.spot, len(c.spot.points)-1
	delete(t.byID, id)
	at.points[c.slot], at.points[last].slot = at.points[last], c.slot
	if at.points = slices.Delete(at.points, last, last+1); last == 0 {
		delete(t.spots, keyOf(c.Values))
		if at.unbeaten {
			t.unbeaten = nil
		}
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
	var offered []*spot
	before := t.offered
	offer := func(c *candidate) {
		t.offered++
		c.spot.id, offered = t.offered, append(offered, c.spot)
		t.unbeaten.Add(Point{ID: t.offered, Until: Forever, Values: c.Values})
	}
	if t.unbeaten == nil {
		t.unbeaten, t.standing = NewMaintainer(t.dimensions), map[uint64]*spot{}
		for _, wasUnbeaten := range []bool{true, false} { // the first rule out most of the rest at once
			for _, e := range t.events {
				if e.slot == 0 && e.spot.unbeaten == wasUnbeaten {
					offer(e.candidate)
				}
			}
		}
	}
	for _, c := range t.touched {
		if !c.gone && c.spot.id == 0 {
			offer(c)
		}
	}
	t.unbeaten.Changes(func(p Point, joined bool) {
		if joined {
			t.standing[p.ID] = offered[p.ID-before-1]
		} else {
			t.judge(t.standing[p.ID], false)
			delete(t.standing, p.ID)
		}
	})
	for _, at := range offered {
		t.judge(at, t.standing[at.id] != nil)
	}
	t.roster.Changes(report)
}

func (t *table) judge(at *spot, unbeaten bool) {
	if at.unbeaten != unbeaten {
		at.unbeaten = unbeaten
		for _, c := range at.points {
			t.touch(c)
		}
	}
}

func (t *table) Bytes() int {
	return t.bytes + t.size*(candidateBytes+24*t.dimensions) + len(t.spots)*(spotBytes+8*t.dimensions)
}
