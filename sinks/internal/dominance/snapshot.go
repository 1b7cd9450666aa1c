package dominance

import (
	"slices"

	"github.com/tidegate/tidegate/sinks/snapshot"
)

// Saved is a skyline's candidates. It keeps their layout too, since that decides the order of a step's changes.
type Saved struct {
	Now        int64
	Candidates []savedCandidate // in the order of the event heap, and then those that are gone but still shown
	Touched    []int            // indexes into Candidates
	Latest     []int64          // by slot, holes included
	Quantiles  [][256]uint64
	FalseHits  int
}

// Lists is for [snapshot.State]. s may be nil.
func (s *Saved) Lists(l *snapshot.Lists) {
	if s != nil {
		snapshot.List(l, &s.Candidates)
	}
}

// savedCandidate is a point with its influence time.
type savedCandidate struct {
	ID                 uint64
	Until, HiddenUntil int64
	Values             []float64
	Record             []byte
	Slot               int
	Shown, Fresh, Gone bool
}

// Save copies the state. It shares values and records, which never change.
func (m *Maintainer) Save() *Saved {
	saved := &Saved{
		Now: m.now, Candidates: make([]savedCandidate, 0, len(m.events)),
		Latest: slices.Clone(m.index.latest), Quantiles: slices.Clone(m.index.quantiles), FalseHits: m.index.falseHits,
	}
	save := func(c *candidate) {
		saved.Candidates = append(saved.Candidates, savedCandidate{
			ID: c.ID, Until: c.Until, HiddenUntil: c.hiddenUntil, Values: c.Values, Record: c.Record,
			Slot: c.slot, Shown: c.shown, Fresh: c.fresh, Gone: c.gone,
		})
	}
	for _, e := range m.events {
		save(e.candidate)
	}
	for _, c := range m.touched {
		if !c.gone {
			saved.Touched = append(saved.Touched, c.event)
		} else if c.shown {
			saved.Touched = append(saved.Touched, len(saved.Candidates))
			save(c)
		}
	}
	return saved
}

// Load fills a new maintainer with what Save gave, without comparing any points. After an error, the maintainer is unusable.
func (m *Maintainer) Load(saved *Saved) error {
	x := &m.index
	if saved == nil || len(saved.Quantiles) != x.dimensions {
		return snapshot.ErrDamaged
	}
	m.now, x.quantiles, x.falseHits = saved.Now, saved.Quantiles, saved.FalseHits
	all, bySlot := make([]*candidate, len(saved.Candidates)), make([]*candidate, len(saved.Latest))
	for i, s := range saved.Candidates {
		if len(s.Values) != x.dimensions || !s.Gone && (s.Slot < 0 || s.Slot >= len(bySlot) || bySlot[s.Slot] != nil) {
			return snapshot.ErrDamaged
		}
		c := &candidate{Point: Point{s.ID, s.Until, s.Values, s.Record}, hiddenUntil: s.HiddenUntil, shown: s.Shown, fresh: s.Fresh, gone: s.Gone}
		if all[i], m.bytes = c, m.bytes+c.bytes(); c.shown {
			m.size++
		}
		if !c.gone {
			bySlot[s.Slot] = c
			m.tie(c)         // which have an equal is not saved
			m.events.push(c) // they come in heap order, so none moves
		}
	}
	hole := &candidate{Point: Point{Values: make([]float64, x.dimensions)}}
	for _, c := range bySlot {
		if c == nil {
			x.add(hole, hole.Values, m.probe)
			x.remove(hole)
			continue
		}
		x.encode(c.Values, m.probe)
		x.add(c, c.Values, m.probe)
	}
	x.latest = saved.Latest
	for _, i := range saved.Touched {
		if i < 0 || i >= len(all) {
			return snapshot.ErrDamaged
		}
		m.touch(all[i])
	}
	return nil
}
