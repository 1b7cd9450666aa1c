package lane

import (
	"time"

	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	// An outlet's processor writes to a local file. This is the T by which its calls are sized, and how long shutdown waits for it to make progress.
	outletDeadline   = 2 * time.Second
	outletBatchBytes = 1 << 20
)

// outlet passes records that are shed, or leave the history, to a lane of their own, without ever holding
// theirs up. It queues them in memory of its own, and drops those that do not fit.
type outlet struct {
	input      *Input
	queueBytes int
	progress   chan struct{} // ready when records have been written, so that an offer is worth repeating
	seq        uint64        // under the lock of the lane that owns the outlet
}

func (l *Lane) openOutlet(flag string, processor sinks.Processor, queueBytes int) *outlet {
	if !l.config.Budget.Reserve(queueBytes) {
		l.log.log.Warn().Msgf("the queue of %s does not fit in --max-memory, and comes on top of it", flag)
	}
	o := &outlet{queueBytes: queueBytes, progress: make(chan struct{}, 1)}
	o.input = New(Config{
		Name: l.Name() + " " + flag, Processor: processor, Tuning: Tuning{Deadline: outletDeadline}, Rejects: true,
		MaxInFlight: 1, MaxBatchBytes: outletBatchBytes, Gather: ratecontrol.NoGather, SinkTimeout: l.config.SinkTimeout,
		ShareBytes: flightPart * queueBytes, Budget: &memory.Budget{Pool: ringbuf.NewPool(queueBytes)}, Clock: l.clock, Log: l.config.Log,
	}).Connect(Upstream{Feed: o})
	return o
}

// keep queues a copy of a run, as far as it fits.
func (o *outlet) keep(run ringbuf.Run) {
	run.Seq, run.Class, o.seq = o.seq, ringbuf.Class{}, o.seq+uint64(run.Count)
	o.input.Deliver(run)
}

// offer is keep for records that can wait. It says how many it took, and leaves half the queue to those that cannot.
func (o *outlet) offer(run ringbuf.Run) (records int) {
	if !o.input.HasRoom(len(run.Lines), o.queueBytes/2) {
		return 0
	}
	run.Seq, run.Class = o.seq, ringbuf.Class{}
	records = o.input.Offer(run)
	o.seq += uint64(records)
	return records
}

// Settled is for [Feed].
func (o *outlet) Settled(ringbuf.Run, ratecontrol.Outcome) {
	select {
	case o.progress <- struct{}{}:
	default:
	}
}

// Redelivers keeps what is left at shutdown counted as pending.
func (o *outlet) Redelivers(ringbuf.Run) bool { return true }

func (o *outlet) counts() stats.Queue {
	o.input.mu.Lock()
	defer o.input.mu.Unlock()
	ledger := o.input.dispatcher.Ledger()
	return stats.Queue{Written: ledger.Count(ratecontrol.Processed), Dropped: ledger.Shed(), Pending: ledger.Pending}
}

// close does nothing for a nil outlet.
func (o *outlet) close() error {
	if o == nil {
		return nil
	}
	o.input.Drain()
	return o.input.Close()
}
