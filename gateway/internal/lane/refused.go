package lane

import (
	"bytes"
	"sync/atomic"

	"github.com/tidegate/tidegate/gateway/internal/deadletter"
	"github.com/tidegate/tidegate/ringbuf"
)

// refusal is records that the dispatcher has set aside, on their way to the outlet.
type refusal struct {
	run    ringbuf.Run
	letter deadletter.Letter
}

// setsAside reports whether the lane would rather wait for its outlet than lose a refused record.
func (c Config) setsAside() bool { return c.RefusedTo != nil && (c.Rejects || c.Spools) }

// RefusedTo may be nil.
func (l *Lane) RefusedTo() *Outlet { return l.config.RefusedTo }

func (l *Lane) refused(run ringbuf.Run, reason error) {
	l.signs.Refusal = failureOf(reason)
	l.log.refusals.WithLevel(l.log.callLevel).Err(reason).Int("records", run.Count).Msg("the job refused records; they are shed")
	if l.config.RefusedTo == nil {
		return
	}
	letter := deadletter.New(describe(reason), l.Name())
	if l.config.setsAside() && !l.closed {
		if l.refusals = append(l.refusals, refusal{run, letter}); len(l.refusals) == 1 {
			l.calls.Go(l.passRefusalsOn)
		}
		return
	}
	var line []byte
	for record := range bytes.Lines(run.Lines) {
		line = letter.AppendRecord(line[:0], record)
		l.config.RefusedTo.keep(ringbuf.Run{Lines: line, Count: 1, Arrival: l.clock.Now()})
	}
}

// passRefusalsOn runs while there are any.
func (l *Lane) passRefusalsOn() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.refusals) > 0 && (!l.closed || !l.durable()) {
		first := l.refusals[0]
		l.mu.Unlock()
		l.passOn(first)
		l.mu.Lock()
		l.refusals[0] = refusal{}
		l.refusals = l.refusals[1:]
	}
}

func (l *Lane) passOn(r refusal) {
	var done atomic.Int64
	written := func() {
		if done.Add(1) == int64(r.run.Count) {
			go l.dismiss(r.run) // the outlet's lock is held, and comes after the lane's
		}
	}
	var line []byte
	for record := range bytes.Lines(r.run.Lines) {
		line = r.letter.AppendRecord(line[:0], record)
		l.config.RefusedTo.await(l.ctx, line, written)
	}
}

func (l *Lane) dismiss(run ringbuf.Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := l.clock.Now(); !l.closed {
		l.dispatcher.Dismiss(now, run)
		l.pump(now)
	}
}
