package natssource

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/source"
)

// holding is the messages that the broker has delivered and the gateway has not settled.
type holding struct {
	arrived, eased, ackable signal

	mu           sync.Mutex
	waiting      []source.Message
	waitingBytes int
	takingBytes  int     // of the messages in the hands of Take
	open         *parcel // of the waiting messages
	parcels      map[*parcel]struct{}
	unsettled    int
	acks         []string // reply subjects of settled messages
}

// parcel is the reply subjects of the messages of one Take. A settled message's is empty.
type parcel struct {
	replies   []string
	unsettled int
	renewedAt time.Time
}

type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newHolding() *holding {
	return &holding{arrived: make(signal, 1), eased: make(signal, 1), ackable: make(signal, 1), parcels: map[*parcel]struct{}{}}
}

func (h *holding) add(message source.Message, reply string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open == nil {
		h.open = &parcel{renewedAt: time.Now()}
		h.parcels[h.open] = struct{}{}
		h.arrived.raise()
	}
	h.open.replies = append(h.open.replies, reply)
	h.open.unsettled++
	h.unsettled++
	h.waiting = append(h.waiting, message)
	h.waitingBytes += len(message.Data)
}

// next waits for messages, and returns none if ctx ends. The last call's no longer count as buffered.
func (h *holding) next(ctx context.Context) (messages []source.Message, settled func(from, to int)) {
	h.mu.Lock()
	h.takingBytes = 0
	h.mu.Unlock()
	h.eased.raise()
	select {
	case <-h.arrived:
	case <-ctx.Done():
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	messages, taken := h.waiting, h.open
	h.takingBytes = h.waitingBytes
	h.waiting, h.waitingBytes, h.open = nil, 0, nil
	return messages, func(from, to int) { h.settle(taken, from, to) }
}

func (h *holding) settle(p *parcel, from, to int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.acks = append(h.acks, p.replies[from:to]...)
	clear(p.replies[from:to])
	h.unsettled -= to - from
	if p.unsettled -= to - from; p.unsettled == 0 {
		delete(h.parcels, p)
	}
	h.ackable.raise()
}

// load is how many messages await an answer, and the bytes of those that the gateway has not yet copied.
func (h *holding) load() (messages, bytes int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.unsettled + len(h.acks), h.waitingBytes + h.takingBytes
}

// takeAcks empties the list of settled messages.
func (h *holding) takeAcks() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	acks := h.acks
	h.acks = nil
	h.eased.raise()
	return acks
}

func (h *holding) returnAcks(acks []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.acks = append(h.acks, acks...)
}

// renew lists the unsettled messages that the broker has not heard of for this long, and counts them as heard of.
func (h *holding) renew(age time.Duration) (replies []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	for p := range h.parcels {
		if now.Sub(p.renewedAt) >= age {
			p.renewedAt = now
			replies = append(replies, p.replies...)
		}
	}
	return slices.DeleteFunc(replies, func(reply string) bool { return reply == "" })
}
