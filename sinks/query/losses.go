package query

import (
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
)

// maxLosses bounds the notes between two batches. Beyond it, a loss is booked at the time of the one before.
const maxLosses = 1 << 14

// losses collects the times of shed records. It has a lock of its own, since the lane cannot wait for a batch to end.
type losses struct {
	sources []*source

	mu      sync.Mutex
	dates   []dates // by source
	pending []loss
}

type loss struct {
	source          int
	micros, records int64
	thinned         bool // weights stand for all of them
}

func (l *losses) init(sources []*source) {
	l.sources, l.dates = sources, each(sources, func(s *source) dates { return newDates(s.Stream, s.maxSkew) })
}

func (l *losses) add(lost loss) {
	lost.micros = floorTo(lost.micros, 1000) // no window is cut finer
	if n := len(l.pending) - 1; n >= 0 && (l.pending[n].micros == lost.micros && l.pending[n].source == lost.source || n == maxLosses) {
		l.pending[n].records += lost.records
		l.pending[n].thinned = l.pending[n].thinned && lost.thinned
		return
	}
	l.pending = append(l.pending, lost)
}

// Missed notes shed records, so that their windows can say how many they have lost.
func (e *Engine) Missed(run ringbuf.Run) { e.losses.note(run, false) }

// Thinned is Missed for records that weights stand for.
func (e *Engine) Thinned(run ringbuf.Run) { e.losses.note(run, true) }

func (l *losses) note(run ringbuf.Run, thinned bool) {
	s := sourceFor(l.sources, &run)
	if s == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.TimeField == "" {
		l.add(loss{s.index, run.Arrival.Microseconds(), int64(run.Count), thinned})
		return
	}
	for record := range (&ringbuf.Batch{Runs: []ringbuf.Run{run}}).Records() {
		if micros, err := l.dates[s.index].timeOf(record.Data, unread, record.Arrival); err == nil {
			l.add(loss{s.index, micros, 1, thinned})
		}
	}
}

func (e *Engine) noteLosses() {
	e.losses.mu.Lock()
	pending := e.losses.pending
	e.losses.pending = nil
	e.losses.mu.Unlock()
	for _, j := range e.jobs {
		for _, lost := range pending {
			for _, n := range j.nodes {
				if !n.reads(e.sources[lost.source]) {
					continue
				}
				if n.lose(lost, e.clock.watermark); n == j.top {
					j.lost += uint64(lost.records)
				}
			}
		}
	}
}
