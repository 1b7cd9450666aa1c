package gateway

import (
	"errors"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

var errClosed = errors.New("the gateway is shutting down")

// commit is the second phase of admission: every lane receives all the runs, or
// none does. done, if set, is told as soon as a run's bytes are no longer needed.
func (g *Gateway) commit(runs []ringbuf.Run, done func(*ringbuf.Run)) error {
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	if g.sealed {
		return errClosed
	}
	arrival := g.arrivalTime()
	for i := range runs {
		runs[i].Arrival = arrival
		g.received.Add(uint64(runs[i].Count))
		for _, l := range g.lanes {
			g.deliver(l, runs[i])
		}
		if done != nil {
			done(&runs[i])
		}
	}
	return nil
}

// arrivalTime is coarse, so that records which arrive within a moment share one entry in the ring.
func (g *Gateway) arrivalTime() time.Duration {
	return g.clock.now().Truncate(min(g.config.Deadline/1024, time.Millisecond))
}

func (g *Gateway) deliver(l *lane, run ringbuf.Run) {
	for run = l.offer(run); run.Count > 0; run = l.offer(run) {
		if !g.budget.Reclaim() {
			l.drop(run, ratecontrol.ShedMemory)
			return
		}
	}
}
