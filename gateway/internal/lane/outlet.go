package lane

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	// outletDeadline is the T by which an outlet's calls are sized, and how long shutdown waits for it to make progress.
	outletDeadline   = 2 * time.Second
	outletBatchBytes = 1 << 20
	// outletPause is the wait for room if another writer has taken the signal of progress.
	outletPause = 50 * time.Millisecond
)

// Outlet passes records that are shed or refused to a lane of their own. It queues them in memory of its own.
type Outlet struct {
	input      *Input
	queueBytes int
	progress   chan struct{} // ready when records have been written, so that an offer is worth repeating
	watched    Watchlist

	mu  sync.Mutex
	seq uint64
}

// OpenOutlet takes its surroundings from the config of a lane that will write to it.
func OpenOutlet(name string, processor sinks.Processor, queueBytes int, beside Config) *Outlet {
	if !beside.Budget.Reserve(queueBytes) {
		beside.Log.Warn().Str("lane", name).Msg("its queue does not fit in --max-memory, and comes on top of it")
	}
	config := Config{
		isOutlet: true, Name: name, Processor: processor, Tuning: Tuning{Deadline: outletDeadline}, Rejects: true, MaxBatchBytes: outletBatchBytes, SinkTimeout: beside.SinkTimeout,
		ShareBytes: flightPart * queueBytes, Budget: &memory.Budget{Pool: ringbuf.NewPool(queueBytes)}, Denied: beside.Denied, Clock: beside.Clock, Log: beside.Log,
	}
	traits := traitsOf(processor)
	if !traits.remote {
		config.Gather = ratecontrol.NoGather
	}
	if traits.windowReader != nil {
		config.RingWindow, config.RingStep = beside.RingWindow, beside.RingStep
	}
	o := &Outlet{queueBytes: queueBytes, progress: make(chan struct{}, 1)}
	o.input = New(config).Connect(Upstream{Feed: o})
	return o
}

// keep queues a copy of a run, and drops what does not fit.
func (o *Outlet) keep(run ringbuf.Run) {
	o.mu.Lock()
	defer o.mu.Unlock()
	run.Seq, run.Class, o.seq = o.seq, ringbuf.Class{}, o.seq+uint64(run.Count)
	o.input.Deliver(run)
}

// offer says how many records it took. It leaves half the queue to those that cannot wait.
// written, if set, is for a single record, and is called with a lock held once that is settled.
func (o *Outlet) offer(run ringbuf.Run, written func()) (records int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.input.HasRoom(len(run.Lines), o.queueBytes/2) {
		return 0
	}
	run.Seq, run.Class = o.seq, ringbuf.Class{}
	if written != nil {
		o.watched.Add(run.Seq, 1, 1, written)
	}
	if records = o.input.Offer(run); records == 0 && written != nil {
		o.watched.dropLast()
	}
	o.seq += uint64(records)
	return records
}

// await is offer for one line, until there is room. When ctx ends, it is keep.
func (o *Outlet) await(ctx context.Context, line []byte, written func()) {
	run := ringbuf.Run{Lines: line, Count: 1, Arrival: o.input.clock.Now()}
	for ; o.offer(run, written) == 0; clock.WaitFor(o.progress, outletPause) {
		if ctx.Err() != nil {
			o.keep(run)
			return
		}
	}
}

// Spill queues as many of the lines as offer would. The rest of count, which may be more than there are lines, is dropped.
func (o *Outlet) Spill(lines []byte, count int) {
	now := o.input.clock.Now()
	for rest := (ringbuf.Run{Lines: lines, Count: bytes.Count(lines, []byte("\n")), Arrival: now}); rest.Count > 0; {
		piece, after := rest.CutBytes(max(ringbuf.SegmentBytes, bytes.IndexByte(rest.Lines, '\n')+1))
		count, rest = count-o.offer(piece, nil), after
	}
	if count > 0 {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.input.Drop(ringbuf.Run{Seq: o.seq, Count: count, Arrival: now}, ratecontrol.ShedMemory)
		o.seq += uint64(count)
	}
}

// Settled is for [Feed].
func (o *Outlet) Settled(run ringbuf.Run, outcome ratecontrol.Outcome) {
	o.watched.Settled(run, outcome)
	select {
	case o.progress <- struct{}{}:
	default:
	}
}

// Redelivers keeps what is left at shutdown counted as pending.
func (o *Outlet) Redelivers(ringbuf.Run) bool { return true }

// Counts is nil for a nil outlet.
func (o *Outlet) Counts() *stats.Queue {
	if o == nil {
		return nil
	}
	o.input.mu.Lock()
	defer o.input.mu.Unlock()
	ledger := o.input.dispatcher.Ledger()
	return &stats.Queue{Written: ledger.Count(ratecontrol.Processed), Dropped: ledger.Shed(), Pending: ledger.Pending, LastError: o.input.lastError}
}

// Close does nothing for a nil outlet.
func (o *Outlet) Close() error {
	if o == nil {
		return nil
	}
	o.input.Drain()
	err := o.input.Close()
	if counts := o.Counts(); counts.Dropped+counts.Pending > 0 {
		o.input.log.log.Warn().Uint64("written", counts.Written).Uint64("dropped", counts.Dropped).Uint64("pending", counts.Pending).Msg("it did not take every record")
	}
	return err
}
