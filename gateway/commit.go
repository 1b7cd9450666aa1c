package gateway

import (
	"errors"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

var errClosed = errors.New("the gateway is shutting down")

// commitment is records on their way into the lanes.
type commitment struct {
	runs        []ringbuf.Run
	since       time.Time          // when the deadline began to run, if that was before now
	neverReject bool               // their sender can no longer be told
	done        func(*ringbuf.Run) // if set, is told as soon as a run's bytes are no longer needed
	settled     func()             // if set, is told when every lane has settled all records; there is then one run
}

// commit is the second phase of admission: every lane receives all the runs, or none does.
func (g *Gateway) commit(c commitment) error {
	if g.store != nil && len(c.runs) > 0 {
		return g.commitDurably(c)
	}
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	arrival, err := g.accept(c)
	if err == nil {
		g.deliverAll(arrival, c)
	}
	return err
}

// isPassing reports whether a commit that failed so may succeed later.
func isPassing(err error) bool {
	return errors.Is(err, ErrRejected) || errors.Is(err, journal.ErrUnavailable)
}

func (g *Gateway) accept(c commitment) (arrival time.Duration, err error) {
	if g.sealed {
		return 0, errClosed
	}
	if g.config.Overflow == OverflowReject && !c.neverReject && len(c.runs) > 0 {
		err = g.checkRoom(c.runs)
	}
	if arrival = g.arrivalTime(); c.since.Unix() > 0 { // a broker's clock may be ahead
		arrival -= max(time.Since(c.since), 0)
	}
	return arrival, err
}

func (g *Gateway) deliverAll(arrival time.Duration, c commitment) {
	if c.settled != nil {
		g.watched.add(g.lanes[0].nextSeq(), c.runs[0].Count, len(g.lanes), c.settled)
	}
	for i := range c.runs {
		c.runs[i].Arrival = arrival
		g.received.Add(uint64(c.runs[i].Count))
		for _, l := range g.lanes {
			g.deliver(l, c.runs[i])
		}
		if c.done != nil {
			c.done(&c.runs[i])
		}
	}
}

// commitDurably lets the lanes have the runs only once the disk has them, so that no lane is ever ahead of the journal.
func (g *Gateway) commitDurably(c commitment) error {
	s := g.store
	s.appendMu.Lock()
	g.commitMu.Lock()
	arrival, err := g.accept(c)
	if err == nil {
		s.appended++
	}
	g.commitMu.Unlock()
	if err != nil {
		s.appendMu.Unlock()
		return err
	}
	outcome := make(chan error, 1)
	s.journal.Append(arrival, c.runs, func(seq uint64, err error) {
		g.commitMu.Lock()
		defer g.commitMu.Unlock()
		if s.answered++; err == nil {
			for _, l := range g.lanes {
				l.setNextSeq(seq)
			}
			g.deliverAll(arrival, c)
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
