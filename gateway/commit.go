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
func (g *Gateway) commit(runs []ringbuf.Run, neverReject bool, done func(*ringbuf.Run)) error {
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	if g.sealed {
		return errClosed
	}
	if g.config.Overflow == OverflowReject && !neverReject && len(runs) > 0 {
		if err := g.checkRoom(runs); err != nil {
			return err
		}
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
	g.lastArrival = max(g.lastArrival, g.clock.now().Truncate(g.grain))
	return g.lastArrival
}

func (g *Gateway) setGrain() {
	g.grain = time.Millisecond
	for _, l := range g.lanes {
		g.grain = min(g.grain, l.currentDeadline()/1024)
	}
}

func (g *Gateway) deliver(l *lane, run ringbuf.Run) {
	for pieces := l.offer(l.screen.Split(run)); len(pieces) > 0; pieces = l.offer(pieces) {
		if !g.budget.Reclaim() {
			l.drop(pieces[0].Run, ratecontrol.ShedMemory)
			pieces = pieces[1:]
		}
	}
	if err := l.screen.Unmatched(); err != nil {
		l.log.log.Warn().Err(err).Msg("a shedding rule has no effect")
	}
	if l.screen.Cause != nil {
		l.log.undated.Warn().Err(l.screen.Cause).Uint64("records", l.screen.Undated).Msg("--max-age lets records pass whose --time field cannot be read")
		l.screen.Cause = nil
	}
}
