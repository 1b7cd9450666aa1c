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
	if g.store != nil && len(runs) > 0 {
		return g.commitDurably(runs, neverReject, done)
	}
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	if err := g.checkOpen(runs, neverReject); err != nil {
		return err
	}
	g.deliverAll(g.arrivalTime(), runs, done)
	return nil
}

func (g *Gateway) checkOpen(runs []ringbuf.Run, neverReject bool) error {
	if g.sealed {
		return errClosed
	}
	if g.config.Overflow == OverflowReject && !neverReject && len(runs) > 0 {
		return g.checkRoom(runs)
	}
	return nil
}

func (g *Gateway) deliverAll(arrival time.Duration, runs []ringbuf.Run, done func(*ringbuf.Run)) {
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
}

// commitDurably lets the lanes have the runs only once the disk has them, so that no lane is ever ahead of the journal.
func (g *Gateway) commitDurably(runs []ringbuf.Run, neverReject bool, done func(*ringbuf.Run)) error {
	s := g.store
	s.appendMu.Lock()
	g.commitMu.Lock()
	arrival, err := g.arrivalTime(), g.checkOpen(runs, neverReject)
	if err == nil {
		s.appended++
	}
	g.commitMu.Unlock()
	if err != nil {
		s.appendMu.Unlock()
		return err
	}
	outcome := make(chan error, 1)
	s.journal.Append(arrival, runs, func(seq uint64, err error) {
		g.commitMu.Lock()
		defer g.commitMu.Unlock()
		if s.answered++; err == nil {
			for _, l := range g.lanes {
				l.setNextSeq(seq)
			}
			g.deliverAll(arrival, runs, done)
		}
		outcome <- err
	})
	s.appendMu.Unlock()
	return <-outcome
}

// awaitAppends returns when the lanes have all that has been given to the journal so far.
func (g *Gateway) awaitAppends() {
	if g.store == nil {
		return
	}
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	for appended := g.store.appended; g.store.answered < appended; g.commitMu.Lock() {
		g.commitMu.Unlock()
		time.Sleep(100 * time.Microsecond)
	}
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
