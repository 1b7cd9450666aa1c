package query

import (
	"cmp"
	"container/heap"
	"slices"
)

// sessionHeap has the open sessions, the first to end on top. A session that grows keeps its old place until it comes up.
type sessionHeap []*scope

func (h *sessionHeap) Len() int { return len(*h) }
func (h *sessionHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.queuedEnd < b.queuedEnd || a.queuedEnd == b.queuedEnd && a.position < b.position
}
func (h *sessionHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *sessionHeap) Push(s any)    { *h = append(*h, s.(*scope)) }
func (h *sessionHeap) Pop() any {
	(*h)[len(*h)-1] = nil
	*h = (*h)[:len(*h)-1]
	return nil
}

// takeInSession adds the row to its key's session. Since rows come in order but for late ones, a key never has two that are open.
func (r *selector) takeInSession(at *stamp) {
	if !r.passes() || at.micros+r.gap <= at.watermark {
		return
	}
	id := r.in.keys.idOf(r.row)
	key, s := r.in.keys.textOf(id), (*scope)(nil)
	if g := r.knownGroup(id); g != nil {
		s = g.scope
	} else if s = r.partitions[key]; s == nil {
		s = r.addPartition(key)
		s.start, s.nextEnd, s.queuedEnd, s.position = at.micros, at.micros+r.gap, at.micros+r.gap, int64(r.ordinal)
		heap.Push((*sessionHeap)(&r.scopes), s)
		r.planEarly(at.watermark)
		r.setDue()
	}
	s.start, s.nextEnd = min(s.start, at.micros), max(s.nextEnd, at.micros+r.gap)
	r.keep(s, 0)
}

// closeSession emits the session on top, unless that has grown.
func (r *selector) closeSession() {
	s := r.scopes[0]
	if s.queuedEnd < s.nextEnd {
		s.queuedEnd = s.nextEnd
		heap.Fix((*sessionHeap)(&r.scopes), 0)
		return
	}
	heap.Pop((*sessionHeap)(&r.scopes))
	r.emitWindow(s, s.nextEnd, false)
	delete(r.partitions, s.key)
	r.dropBefore(s, never)
	if r.node.bytes -= scopeBytes + len(s.key); s.skyline != nil {
		r.node.bytes -= r.skylineBytes() + s.skyline.Bytes()
	}
}

func (r *selector) sessionsByEnd() []*scope {
	return slices.SortedFunc(slices.Values(r.scopes), func(a, b *scope) int {
		return cmp.Or(cmp.Compare(a.nextEnd, b.nextEnd), cmp.Compare(a.position, b.position))
	})
}
