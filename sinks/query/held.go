package query

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"
)

const heldRecordBytes = 96

type heldRecord struct {
	micros int64
	order  uint64
	data   []byte
	weight float64
	source *source
}

func (a heldRecord) compare(b heldRecord) int {
	return cmp.Or(cmp.Compare(a.micros, b.micros), cmp.Compare(a.order, b.order))
}

// heldRecords wait for the watermark. Those that come in order stand in their stream's queue, and only the others in a heap.
type heldRecords struct {
	queues       []heldQueue // by source
	stragglers   heldHeap
	count, bytes int
	earliest     int64 // valid unless there are none
}

type heldQueue struct {
	records []heldRecord
	slab    slab
}

// add copies the record's data.
func (h *heldRecords) add(record heldRecord) {
	if h.count == 0 || record.micros < h.earliest {
		h.earliest = record.micros
	}
	h.count, h.bytes = h.count+1, h.bytes+heldRecordBytes+len(record.data)
	for len(h.queues) <= record.source.index {
		h.queues = append(h.queues, heldQueue{})
	}
	if q := &h.queues[record.source.index]; len(q.records) == 0 || q.records[len(q.records)-1].micros <= record.micros {
		record.data = q.slab.copy(record.data)
		q.records = append(q.records, record)
		return
	}
	record.data = bytes.Clone(record.data)
	h.stragglers = append(h.stragglers, record)
	heap.Push(&h.stragglers, nil)
}

// first is the earliest record, and its queue if it is in one.
func (h *heldRecords) first() (record *heldRecord, from *heldQueue) {
	if len(h.stragglers) > 0 {
		record = &h.stragglers[0]
	}
	for i := range h.queues {
		if q := &h.queues[i]; len(q.records) > 0 && (record == nil || q.records[0].compare(*record) < 0) {
			record, from = &q.records[0], q
		}
	}
	return record, from
}

func (h *heldRecords) take() heldRecord {
	first, q := h.first()
	record := *first
	if q != nil {
		q.records[0], q.records = heldRecord{}, q.records[1:]
	} else {
		heap.Pop(&h.stragglers)
	}
	h.count, h.bytes = h.count-1, h.bytes-heldRecordBytes-len(record.data)
	if next, _ := h.first(); next != nil {
		h.earliest = next.micros
	}
	return record
}

func (h *heldRecords) all() []heldRecord {
	all := slices.Clone(h.stragglers)
	for _, q := range h.queues {
		all = append(all, q.records...)
	}
	return all
}

// heldHeap has the earliest first. Records are appended before Push and read before Pop, which spares boxing them.
type heldHeap []heldRecord

func (h *heldHeap) Len() int           { return len(*h) }
func (h *heldHeap) Less(i, j int) bool { return (*h)[i].compare((*h)[j]) < 0 }
func (h *heldHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *heldHeap) Push(any)           {}
func (h *heldHeap) Pop() any {
	(*h)[len(*h)-1] = heldRecord{}
	*h = (*h)[:len(*h)-1]
	return nil
}

// slab copies records that will be let go in about the order of their coming, with one allocation for many.
type slab []byte

func (s *slab) copy(record []byte) []byte {
	const slabBytes = 16 << 10
	if len(record) > slabBytes/8 {
		return bytes.Clone(record)
	}
	if len(record) > cap(*s)-len(*s) {
		*s = make([]byte, 0, slabBytes)
	}
	*s = append(*s, record...)
	return slices.Clip((*s)[len(*s)-len(record):])
}
