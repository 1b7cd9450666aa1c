package dominance

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

const keyBytes = 96

// Set is points and their skyline. [Maintainer] describes the methods.
type Set interface {
	Add(p Point)
	Advance(now int64)
	NextEvent() int64
	Changes(report func(p Point, joined bool))
	Skyline() []Point
	Settled() []Point
	Fresh() []Point
	Size() int
	Candidates() int
	Bytes() int
}

// Label places a point. Of those with one key only the last counts, by At and then by ID.
type Label struct {
	Group, Key string
	At         int64
}

// Groups is a [Set] with a skyline for each group, in which points may replace each other.
type Groups struct {
	dimensions int
	label      func(Point) Label
	byName     map[string]*group
	keys       map[string]latest // nil if no point replaces another
	due        groupHeap
	touched    []*group
	now        int64

	size, candidates, bytes int
}

type group struct {
	Set
	name    string
	place   int // in the heap
	touched bool
	// What the totals have of it.
	size, candidates, bytes int
}

type latest struct {
	group *group
	id    uint64
	at    int64
}

// NewGroups returns an empty set. If it is keyed, IDs must be unique.
func NewGroups(dimensions int, keyed bool, label func(Point) Label) *Groups {
	g := &Groups{dimensions: dimensions, label: label, byName: map[string]*group{}, now: math.MinInt64}
	if keyed {
		g.keys = map[string]latest{}
	}
	return g
}

// Add is for [Set].
func (g *Groups) Add(p Point) {
	if p.Until < g.now {
		return
	}
	label := g.label(p)
	if old, found := g.keys[label.Key]; found && cmp.Or(cmp.Compare(label.At, old.at), cmp.Compare(p.ID, old.id)) <= 0 {
		return
	}
	one := g.groupNamed(label.Group)
	if g.keys != nil {
		g.Withdraw(label.Key)
		g.keys[label.Key], g.bytes = latest{one, p.ID, label.At}, g.bytes+keyBytes+len(label.Key)
	}
	one.Add(p)
	g.changed(one)
}

// Withdraw takes out the point with that key, if there is one.
func (g *Groups) Withdraw(key string) {
	if old, found := g.keys[key]; found {
		g.forget(key)
		old.group.Set.(*table).withdraw(old.id)
		g.changed(old.group)
	}
}

func (g *Groups) forget(key string) {
	delete(g.keys, key)
	g.bytes -= keyBytes + len(key)
}

func (g *Groups) groupNamed(name string) *group {
	one := g.byName[name]
	if one != nil {
		return one
	}
	if one = (&group{name: name}); g.keys == nil {
		one.Set = NewMaintainer(g.dimensions)
	} else {
		one.Set = newTable(g.dimensions, func(p Point) { g.forget(g.label(p).Key) })
	}
	g.byName[name], g.bytes = one, g.bytes+g.overhead(one)
	heap.Push(&g.due, one)
	return one
}

// overhead is about what a group's index takes, however few its points.
func (g *Groups) overhead(one *group) int { return (g.dimensions+1)<<10 + len(one.name) }

func (g *Groups) changed(one *group) {
	g.recount(one)
	heap.Fix(&g.due, one.place)
	if !one.touched {
		one.touched, g.touched = true, append(g.touched, one)
	}
}

func (g *Groups) recount(one *group) {
	size, candidates, bytes := one.Size(), one.Candidates(), one.Bytes()
	g.size, g.candidates, g.bytes = g.size+size-one.size, g.candidates+candidates-one.candidates, g.bytes+bytes-one.bytes
	one.size, one.candidates, one.bytes = size, candidates, bytes
}

// Advance is for [Set].
func (g *Groups) Advance(now int64) {
	for g.now = max(g.now, now); g.NextEvent() <= g.now && g.NextEvent() != Forever; {
		one := g.due[0]
		one.Advance(g.now)
		g.changed(one)
	}
}

// NextEvent is for [Set].
func (g *Groups) NextEvent() int64 {
	if len(g.due) == 0 {
		return Forever
	}
	return g.due[0].NextEvent()
}

// Changes is for [Set].
func (g *Groups) Changes(report func(p Point, joined bool)) {
	var joiners []Point
	for _, one := range g.touched {
		one.Changes(func(p Point, joined bool) {
			if joined {
				joiners = append(joiners, p)
			} else {
				report(p, false)
			}
		})
		g.recount(one)
		if one.touched = false; one.candidates == 0 {
			heap.Remove(&g.due, one.place)
			delete(g.byName, one.name)
			g.bytes -= g.overhead(one)
		}
	}
	clear(g.touched)
	g.touched = g.touched[:0]
	for _, p := range joiners {
		report(p, true)
	}
}

func (g *Groups) gather(from func(Set) []Point) (points []Point) {
	for _, one := range g.due {
		points = append(points, from(one.Set)...)
	}
	return inOrder(slices.Clip(points))
}

// Skyline is for [Set].
func (g *Groups) Skyline() []Point { return g.gather(Set.Skyline) }

// Settled is for [Set].
func (g *Groups) Settled() []Point { return g.gather(Set.Settled) }

// Fresh is for [Set], but in order of Until and ID.
func (g *Groups) Fresh() []Point { return g.gather(Set.Fresh) }

// Size is for [Set].
func (g *Groups) Size() int { return g.size }

// Candidates is for [Set].
func (g *Groups) Candidates() int { return g.candidates }

// Bytes is for [Set].
func (g *Groups) Bytes() int { return g.bytes }

// groupHeap has the group with the next event first.
type groupHeap []*group

func (h groupHeap) Len() int           { return len(h) }
func (h groupHeap) Less(i, j int) bool { return h[i].NextEvent() < h[j].NextEvent() }

func (h groupHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *groupHeap) Push(one any) {
	one.(*group).place, *h = len(*h), append(*h, one.(*group))
}

func (h *groupHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return last
}
