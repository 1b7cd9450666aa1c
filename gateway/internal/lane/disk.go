package lane

import (
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/screen"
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
	l.spoolFull.Store(l.config.Spools && l.dispatcher.SpoolBytes() > l.config.ShareBytes/spoolPart)
	if _, wanted := l.dispatcher.WantsLoaded(); wanted && !l.loading && !l.closed {
		l.loading = true
		l.calls.Go(l.loadSpool)
	}
}

// SpoolIsFull reports whether the spool's index has all the memory that it may have.
func (l *Lane) SpoolIsFull() bool { return l.spoolFull.Load() }

// loader reads one stream's spooled records back.
type loader struct {
	Reader
	rules    *screen.Screen // which give them their classes again
	firstSeq uint64         // earlier records came before the counts by class began
}

// loadSpool reads spooled records back for as long as the dispatcher wants any.
func (l *Lane) loadSpool() {
	loaders := map[int]*loader{}
	for span, wanted := l.nextToLoad(); wanted; span, wanted = l.nextToLoad() {
		stream := ringbuf.StreamOf(span.Seq)
		if loaders[stream] == nil {
			loaders[stream] = l.newLoader(span.Seq)
		}
		pieces, err := loaders[stream].read(span)
		if err != nil {
			l.log.failures.Warn().Err(err).Msg("spooled records could not be read")
		}
		if err != nil || !l.load(pieces, span.Weight) && !l.config.Budget.Reclaim() {
			l.wake()
			clock.WaitFor(l.ctx.Done(), reloadPause)
		}
	}
}

func (l *Lane) newLoader(seq uint64) *loader {
	l.mu.Lock()
	defer l.mu.Unlock()
	rules, _ := screen.New(screen.Rules{Priorities: l.tuning.Priorities, FairBy: l.tuning.FairBy}) // they have been validated
	in := l.inputOf(seq)
	return &loader{in.disk.NewReader(), rules, in.firstSeq}
}

func (r *loader) read(span ratecontrol.Span) ([]screen.Piece, error) {
	// Pieces take many times the memory of small records.
	const mostClassed = 1024
	classed := span.Seq >= r.firstSeq && (r.rules.FairBy != "" || len(r.rules.Priorities) > 0)
	if classed {
		span.Count = min(span.Count, mostClassed)
	}
	run, err := r.Read(span.Seq, span.Count)
	if err != nil || run.Lines == nil || !classed {
		return []screen.Piece{{Run: run}}, err
	}
	return r.rules.Split(run), nil
}

// load reports whether there was memory for all the pieces.
func (l *Lane) load(pieces []screen.Piece, weight float64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, piece := range pieces {
		switch piece.Weight = weight; {
		case l.closed:
		case piece.Lines == nil:
			l.log.failures.Warn().Int("records", piece.Count).Msg("spooled records could not be read: they are not in the journal")
			l.dispatcher.Damaged(piece.Run)
		case !l.dispatcher.Load(piece.Run):
			return false
		}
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
