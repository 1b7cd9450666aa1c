package steps

import (
	"container/heap"
	"time"
)

const (
	// Sources beyond maxSources share one mark, as do keys that begin alike for maxKeyBytes.
	maxSources, maxKeyBytes = 20_000, 200
	sourceBytes             = 160 + maxKeyBytes
	// Arrival times are coarse, and clocks differ.
	usualSkew = time.Second
)

// Source is a source of order. Snapshots store it by its field names.
type Source struct {
	Origin  uint64
	Key     string
	IsKey   bool
	Mark    int64         // None until it has given a time
	Ahead   bool          // its last record was dated ahead of the clock
	Arrival time.Duration // of that record; 0 before the first
	HeardAt time.Duration // when it last had a record, taken or not
}

type source struct {
	Source
	place int // in the heap
}

// sources is a heap, the lowest mark first.
type sources struct {
	heap     []*source
	byOrigin map[uint64]*source
	byKey    map[string]*source
	last     *source // that was looked up by its origin
}

func (h *sources) first() *source {
	if len(h.heap) == 0 {
		return nil
	}
	return h.heap[0]
}

func (h *sources) ofOrigin(origin uint64) *source {
	if h.last != nil && h.last.Origin == origin {
		return h.last
	}
	if h.byOrigin[origin] == nil && len(h.heap) >= maxSources {
		origin = 0
	}
	if h.last = h.byOrigin[origin]; h.last == nil {
		h.last = h.add(Source{Origin: origin, Mark: None})
	}
	return h.last
}

func (h *sources) ofKey(key []byte) *source {
	if key = key[:min(len(key), maxKeyBytes)]; h.byKey[string(key)] == nil && len(h.heap) >= maxSources {
		key = nil
	}
	if s := h.byKey[string(key)]; s != nil {
		return s
	}
	return h.add(Source{Key: string(key), IsKey: true, Mark: None})
}

func (h *sources) add(from Source) *source {
	if h.byOrigin == nil {
		h.byOrigin, h.byKey = map[uint64]*source{}, map[string]*source{}
	}
	s := &source{Source: from}
	if s.IsKey {
		h.byKey[s.Key] = s
	} else {
		h.byOrigin[s.Origin] = s
	}
	heap.Push(h, s)
	return s
}

// observe returns the source's mark. A lone record from the future leaves that alone; a run of them takes it as far as the clock.
func (h *sources) observe(s *source, micros int64, arrival time.Duration) int64 {
	wasAhead := s.Ahead
	s.Ahead, s.Arrival, s.HeardAt = arrival != 0 && micros > (arrival+usualSkew).Microseconds(), arrival, max(s.HeardAt, arrival)
	if s.Ahead && !wasAhead {
		return s.Mark
	} else if arrival != 0 {
		micros = min(micros, arrival.Microseconds())
	}
	if micros > s.Mark {
		s.Mark = micros
		if len(h.heap) > 1 {
			heap.Fix(h, s.place)
		}
	}
	return s.Mark
}

// dropUnheard forgets those that were only expected.
func (h *sources) dropUnheard() {
	for h.Len() > 0 && h.first().Mark == None && !h.first().Ahead {
		heap.Pop(h)
	}
}

func (h *sources) Len() int           { return len(h.heap) }
func (h *sources) Less(i, j int) bool { return h.heap[i].Mark < h.heap[j].Mark }

func (h *sources) Swap(i, j int) {
	h.heap[i], h.heap[j] = h.heap[j], h.heap[i]
	h.heap[i].place, h.heap[j].place = i, j
}

func (h *sources) Push(item any) {
	s := item.(*source)
	s.place, h.heap = len(h.heap), append(h.heap, s)
}

func (h *sources) Pop() any {
	end := len(h.heap) - 1
	s := h.heap[end]
	delete(h.byOrigin, s.Origin)
	delete(h.byKey, s.Key)
	h.heap[end], h.heap, h.last = nil, h.heap[:end], nil
	return s
}
