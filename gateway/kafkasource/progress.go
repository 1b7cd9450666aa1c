package kafkasource

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// progress follows one partition for as long as it is assigned. What is
// settled after that changes only this value, which nobody reads any more.
type progress struct {
	owned  context.Context
	disown context.CancelFunc
	passed atomic.Int64 // the intake has taken everything below it

	mu     sync.Mutex
	newest *delivery       // the end of the list of deliveries with something pending
	safe   kgo.EpochOffset // everything below it is settled; zero at first
	halted error           // why the client no longer fetches it
}

// delivery is messages of one partition that go to the intake together.
type delivery struct {
	older, newer *delivery
	after        []kgo.EpochOffset // where to resume after each message; offsets may have gaps
	settled      []bool
	prefix       int // so many messages at the start are settled
}

func (p *progress) add(records []*kgo.Record) *delivery {
	d := &delivery{after: make([]kgo.EpochOffset, len(records)), settled: make([]bool, len(records))}
	for i, record := range records {
		d.after[i] = kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if d.older = p.newest; d.older != nil {
		d.older.newer = d
	}
	p.newest = d
	return d
}

func (p *progress) settle(d *delivery, from, to int) {
	if from == to {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := from; i < to; i++ {
		d.settled[i] = true
	}
	for d.prefix < len(d.settled) && d.settled[d.prefix] {
		d.prefix++
	}
	if d.prefix < len(d.settled) {
		p.advance(d)
		return
	}
	// A finished delivery leaves the list at once, so one slow message does not keep all later ones in memory.
	end := d.after[len(d.after)-1]
	if d.older == nil {
		p.safe = end
	} else {
		d.older.after[len(d.older.after)-1] = end
		d.older.newer = d.newer
	}
	if d.newer == nil {
		p.newest = d.older
	} else {
		d.newer.older = d.older
		p.advance(d.newer)
	}
}

func (p *progress) advance(d *delivery) {
	if d.older == nil && d.prefix > 0 {
		p.safe = d.after[d.prefix-1]
	}
}

func (p *progress) safeOffset() kgo.EpochOffset {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.safe
}

func (p *progress) halt(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.halted = cause
}

func (p *progress) fault() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.halted
}
