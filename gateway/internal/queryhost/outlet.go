package queryhost

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	pageRows = 10_000
	// The lane holds this part of its share of the memory. Further rows wait with their query.
	queuePart = 4
	// roomPause is the wait for memory that others hold, of which no signal comes.
	roomPause = 100 * time.Millisecond
	// At shutdown, a sink that takes nothing for this long, or two of its gathering times, is given up.
	drainPatience = 2 * time.Second
)

// outlet moves a query's rows into the lane of one sink. A row's sequence number is the cursor before it.
type outlet struct {
	rows     *queries.Subscription
	input    *lane.Input
	config   lane.Config
	durable  bool
	next     uint64        // the first row that the lane has not had
	progress chan struct{} // ready when rows have been settled
	stop     context.CancelFunc
	feeding  sync.WaitGroup
}

func newOutlet(rows *queries.Subscription, config lane.Config, durable bool) *outlet {
	config.Rejects, config.Spools = true, false // the query is the spool
	config.MaxInFlight = cmp.Or(config.MaxInFlight, 1)
	o := &outlet{rows: rows, config: config, durable: durable, progress: make(chan struct{}, 1)}
	o.input = lane.New(config).Connect(lane.Upstream{Feed: o})
	return o
}

func (o *outlet) start() {
	counts := o.rows.Status()
	var ledger ratecontrol.Ledger
	ledger.Settle(ratecontrol.Processed, int(counts.Sent), 1, false)
	ledger.Settle(ratecontrol.ShedRefused, int(counts.Refused), 1, false)
	ledger.Settle(ratecontrol.ShedMemory, int(counts.Missed), 1, false)
	o.input.Resume(ledger, ratecontrol.Backlog{}, saved.Lane{})
	o.next = counts.Cursor()

	var ctx context.Context
	ctx, o.stop = context.WithCancel(context.Background())
	o.feeding.Go(func() { o.feed(ctx) })
}

func (o *outlet) feed(ctx context.Context) {
	for ctx.Err() == nil {
		page := o.rows.Read(o.next, pageRows)
		o.shed(page.Missed, ratecontrol.ShedMemory)
		switch {
		case len(page.Rows) > 0:
			if !o.offer(page.Rows) {
				clock.WaitFor(o.progress, roomPause)
			}
		case page.State != queries.Running:
			o.rows.Close()
			return
		default:
			select {
			case <-page.Changed:
			case <-ctx.Done():
			}
		}
	}
}

// offer reports whether the lane took them all.
func (o *outlet) offer(rows [][]byte) bool {
	if !o.input.HasRoom(len(rows[0]), o.config.ShareBytes/queuePart) {
		return false
	}
	taken := o.input.Offer(ringbuf.Run{Lines: bytes.Join(rows, nil), Count: len(rows), Seq: o.next, Arrival: o.config.Clock.Now()})
	o.next += uint64(taken)
	return taken == len(rows)
}

func (o *outlet) shed(rows uint64, reason ratecontrol.Outcome) {
	if rows > 0 {
		o.input.Drop(ringbuf.Run{Count: int(rows), Seq: o.next}, reason)
		o.next += rows
	}
}

// Settled is for [lane.Feed].
func (o *outlet) Settled(run ringbuf.Run, outcome ratecontrol.Outcome) {
	switch rows := uint64(run.Count); outcome {
	case ratecontrol.Processed:
		o.rows.Settle(run.Seq, queries.SinkStatus{Sent: rows})
	case ratecontrol.ShedRefused:
		o.rows.Settle(run.Seq, queries.SinkStatus{Refused: rows})
	default:
		o.rows.Settle(run.Seq, queries.SinkStatus{Missed: rows})
	}
	select {
	case o.progress <- struct{}{}:
	default:
	}
}

// Redelivers is for [lane.Feed]: the rows are in the last checkpoint.
func (o *outlet) Redelivers(ringbuf.Run) bool { return o.durable }

func (o *outlet) drain() {
	const poll = 5 * time.Millisecond
	giveUp, patience := time.Now().Add(o.config.SinkTimeout), max(drainPatience, 2*o.config.Gather)
	status, movedAt := o.rows.Status(), time.Now()
	for status.Pending > 0 && time.Since(movedAt) < patience && time.Now().Before(giveUp) {
		time.Sleep(poll)
		if now := o.rows.Status(); now != status {
			status, movedAt = now, time.Now()
		}
	}
}

func (o *outlet) close() error {
	o.stop()
	o.feeding.Wait()
	if status := o.rows.Status(); !o.durable {
		o.shed(status.Cursor()+status.Pending-o.next, ratecontrol.ShedShutdown)
	}
	return o.input.Close()
}
