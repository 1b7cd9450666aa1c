package dominance

import (
	"cmp"
	"slices"
)

// roster is the points that a skyline holds, and how they have changed since readers were last told.
type roster struct {
	events  events
	touched []*candidate
	bytes   int
	size    int
}

func (c *candidate) visible() bool {
	return !c.gone && !c.hidden() && (c.spot == nil || c.spot.unbeaten)
}

func (r *roster) enrol(c *candidate) {
	r.events.push(c)
	r.touch(c)
	r.bytes += c.bytes()
}

func (r *roster) release(c *candidate) {
	r.events.remove(c)
	if c.gone = true; c.shown {
		r.touch(c) // its record is needed once more
		return
	}
	r.bytes -= c.bytes()
	c.Record = nil
}

func (r *roster) forgetGone() {
	if len(r.touched) > 2*(len(r.events)+r.size)+64 {
		r.touched = slices.DeleteFunc(r.touched, func(c *candidate) bool { return c.gone && !c.shown })
	}
}

func (r *roster) touch(c *candidate) {
	if !c.touched {
		c.touched, r.touched = true, append(r.touched, c)
	}
}

// NextEvent is the earliest time to which Advance would change anything, or [Forever].
func (r *roster) NextEvent() int64 {
	if len(r.events) == 0 || r.events[0].after == Forever {
		return Forever
	}
	return r.events[0].after + 1
}

// Skyline is the skyline as of the last Changes, in order of Until and ID.
func (r *roster) Skyline() []Point {
	return r.collect(func(c *candidate) bool { return c.shown })
}

// Settled is the candidates as of the last Changes, less hidden ones that have been dropped since.
func (r *roster) Settled() []Point {
	return r.collect(func(c *candidate) bool { return !c.fresh })
}

// Fresh is the candidates that have been added since the last Changes, in the order in which they came.
func (r *roster) Fresh() (points []Point) {
	for _, c := range r.touched {
		if c.fresh && !c.gone {
			points = append(points, c.Point)
		}
	}
	return points
}

func (r *roster) collect(wanted func(*candidate) bool) (points []Point) {
	for _, e := range r.events {
		if wanted(e.candidate) {
			points = append(points, e.Point)
		}
	}
	for _, c := range r.touched {
		if c.gone && c.shown {
			points = append(points, c.Point)
		}
	}
	return inOrder(points)
}

func inOrder(points []Point) []Point {
	slices.SortFunc(points, func(a, b Point) int { return cmp.Or(cmp.Compare(a.Until, b.Until), cmp.Compare(a.ID, b.ID)) })
	return points
}

// Size is the number of points on the skyline as of the last Changes.
func (r *roster) Size() int { return r.size }

// Candidates is the number of points held.
func (r *roster) Candidates() int { return len(r.events) }

// Bytes is about how much memory the candidates take.
func (r *roster) Bytes() int { return r.bytes }

// Changes reports how the skyline differs from the last call: first the points
// that left, then those that joined. One that came and went in between is not reported. report may keep the points.
func (r *roster) Changes(report func(p Point, joined bool)) {
	for _, c := range r.touched {
		if c.shown && !c.visible() {
			if c.shown, r.size = false, r.size-1; c.gone {
				r.bytes -= c.bytes()
			}
			report(c.Point, false)
		}
	}
	for _, c := range r.touched {
		if c.touched, c.fresh = false, false; !c.shown && c.visible() {
			c.shown, r.size = true, r.size+1
			report(c.Point, true)
		}
	}
	clear(r.touched)
	r.touched = r.touched[:0]
}
