package diagnosis

import (
	"slices"
	"unsafe"
)

const (
	keptSeconds = 3600
	// A history grows by so many at a time. The first lot is part of its lane.
	secondsAtOnce = 300
)

// Second is a lane's figures for the second that ended at At, in Unix time.
type Second struct {
	At                                        int64
	Received, Rejected, Processed, Late, Shed uint32
	PredictedRate                             float32
	OldestAgeSeconds, DeadlineSeconds         float32
}

type history []Second

// add forgets the oldest second once the hour is full, or while reserve finds no memory.
func (h *history) add(second Second, reserve func(bytes int) bool) {
	switch size := len(*h); {
	case size < cap(*h):
	case size == 0 || size < keptSeconds && reserve(secondsAtOnce*int(unsafe.Sizeof(second))):
		*h = append(make(history, 0, size+secondsAtOnce), *h...)
	default:
		*h = slices.Delete(*h, 0, 1)
	}
	*h = append(*h, second)
}

func (h history) after(unix int64) history {
	first, _ := slices.BinarySearchFunc(h, unix+1, func(s Second, at int64) int { return int(s.At - at) })
	return h[first:]
}

// sum adds up what read gives for each second.
func (h history) sum(read func(Second) uint32) (total uint64) {
	for _, second := range h {
		total += uint64(read(second))
	}
	return total
}
