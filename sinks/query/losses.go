package query

import (
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

// maxLosses bounds the notes between two batches. Beyond it, a loss is booked at the time of the one before.
const maxLosses = 1 << 14

// losses collects the times of shed records. It has a lock of its own, since the lane cannot wait for a batch to end.
type losses struct {
	mu      sync.Mutex
	options Options
	fields  *field.Set // nil for arrival time
	times   *field.TimeReader
	pending []loss
}

type loss struct {
	micros, records int64
	thinned         bool // weights stand for all of them
}

// init takes options that have been checked.
func (l *losses) init(options Options) {
	l.options = options
	if path, err := field.Parse(options.TimeField); err == nil {
		l.fields = field.NewSet(path)
		l.times, _ = field.NewTimeReader(options.TimeUnit)
	}
}

func (l *losses) add(micros int64, records int, thinned bool) {
	micros = floorTo(micros, 1000) // no window is cut finer
	if last := len(l.pending) - 1; last >= 0 && (l.pending[last].micros == micros || last == maxLosses) {
		l.pending[last].records += int64(records)
		l.pending[last].thinned = l.pending[last].thinned && thinned
		return
	}
	l.pending = append(l.pending, loss{micros, int64(records), thinned})
}

// Missed notes shed records, so that their windows can say how many they have lost.
func (e *Engine) Missed(run ringbuf.Run) { e.losses.note(run, false) }

// Thinned is Missed for records that weights stand for.
func (e *Engine) Thinned(run ringbuf.Run) { e.losses.note(run, true) }

func (l *losses) note(run ringbuf.Run, thinned bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fields == nil {
		l.add(run.Arrival.Microseconds(), run.Count, thinned)
		return
	}
	for record := range (&ringbuf.Batch{Runs: []ringbuf.Run{run}}).Records() {
		if micros, err := l.options.timeIn(l.times, l.fields.Find(record.Data)[0], record.Arrival); err == nil {
			l.add(micros, 1, thinned)
		}
	}
}

func (e *Engine) noteLosses() {
	e.losses.mu.Lock()
	pending := e.losses.pending
	e.losses.pending = nil
	e.losses.mu.Unlock()
	for _, r := range e.runners {
		for _, lost := range pending {
			r.lose(lost, e.stream.watermark)
		}
	}
}
