package lane

import (
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// reloadPause is the wait after spooled records could not be read, or found no memory.
const reloadPause = 100 * time.Millisecond

// Disk is the journal of a stream, as a lane uses it.
type Disk interface {
	// Note queues a copy of data, and never waits.
	Note(data []byte)
	NewReader() Reader
}

// Reader reads records back by their sequence numbers.
type Reader interface {
	// Read returns up to so many, which are valid until the next call. For some that are gone, it returns a run without lines.
	Read(seq uint64, maxRecords int) (ringbuf.Run, error)
}

func (l *Lane) durable() bool { return len(l.inputs) > 0 && l.inputs[0].disk != nil }

func (l *Lane) reweighted(span ratecontrol.Span) {
	if l.durable() {
		l.notes.Reweigh(span)
	}
}

// tendDisk follows every step of the dispatcher: it writes what was settled, and keeps the spool loaded.
// All notes go to the journal of the first stream, so that they have one order.
func (l *Lane) tendDisk() {
	if !l.durable() {
		return
	}
	l.notes.Flush(l.inputs[0].disk.Note)
	if _, wanted := l.dispatcher.WantsLoaded(); wanted && !l.loading && !l.closed {
		l.loading = true
		l.calls.Go(l.loadSpool)
	}
}

// loadSpool reads spooled records back for as long as the dispatcher wants any.
func (l *Lane) loadSpool() {
	readers := map[int]Reader{}
	for span, wanted := l.nextToLoad(); wanted; span, wanted = l.nextToLoad() {
		stream := ringbuf.StreamOf(span.Seq)
		if readers[stream] == nil {
			readers[stream] = l.newReader(span.Seq)
		}
		run, err := readers[stream].Read(span.Seq, span.Count)
		if err != nil {
			l.log.failures.Warn().Err(err).Msg("spooled records could not be read")
		}
		if err != nil || !l.load(run) && !l.config.Budget.Reclaim() {
			l.wake()
			clock.WaitFor(l.ctx.Done(), reloadPause)
		}
	}
}

func (l *Lane) newReader(seq uint64) Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inputOf(seq).disk.NewReader()
}

// load reports whether there was memory for any of the run.
func (l *Lane) load(run ringbuf.Run) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
	case run.Lines == nil:
		l.log.failures.Warn().Int("records", run.Count).Msg("spooled records could not be read: they are not in the journal")
		l.dispatcher.Damaged(run.Count)
	default:
		return l.dispatcher.Load(run)
	}
	return true
}

func (l *Lane) nextToLoad() (span ratecontrol.Span, wanted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, wanted = l.dispatcher.WantsLoaded(); !wanted {
		l.pump(l.clock.Now()) // only now, so that calls are full; it may make room for more
	}
	span, wanted = l.dispatcher.WantsLoaded()
	l.loading = wanted && !l.closed
	return span, l.loading
}
