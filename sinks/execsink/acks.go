package execsink

import (
	"bytes"
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/sinks"
)

// acks is a child's standard output. It counts lines against the batch in
// flight, and keeps no credit for the next.
type acks struct {
	stdin     *os.File
	onSurplus func()
	heard     atomic.Bool

	mutex      sync.Mutex
	owedLines  int
	allSent    bool
	confirmed  chan struct{}
	call       sinks.Call
	lines      int    // of the call
	unfinished []byte // the start of a result
}

// expect returns a channel that is closed once that many lines have come.
func (a *acks) expect(lines int, call sinks.Call) <-chan struct{} {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.owedLines, a.allSent, a.confirmed = lines, false, make(chan struct{})
	a.call, a.lines = call, lines
	return a.confirmed
}

// lastWrite comes before the write, since the acks may overtake its return.
func (a *acks) lastWrite() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.allSent = true
}

func (a *acks) owed() int {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.owedLines
}

func (a *acks) Write(output []byte) (int, error) {
	if a.count(output) {
		a.onSurplus()
	}
	return len(output), nil
}

// maxResultBytes bounds a line that is kept. One that is cut there is no record.
const maxResultBytes = 16 << 20

// passResults gives each line to the record that is next without one.
func (a *acks) passResults(output []byte) {
	if a.call.Result == nil {
		a.call.Ignore(output)
		return
	}
	record := a.lines - a.owedLines
	for piece := range bytes.Lines(output) {
		if a.unfinished = append(a.unfinished, piece[:min(len(piece), maxResultBytes-len(a.unfinished))]...); piece[len(piece)-1] != '\n' {
			return
		}
		if record < a.lines {
			a.call.Result(record, a.unfinished)
		}
		a.unfinished, record = nil, record+1
	}
}

func (a *acks) count(output []byte) (surplus bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.passResults(output)
	lines := bytes.Count(output, []byte{'\n'})
	if lines == 0 {
		return false
	}
	if a.owedLines > 0 {
		a.heard.Store(true)
	}
	switch {
	case a.owedLines == 0:
		return true
	case lines < a.owedLines:
		a.owedLines -= lines
		return false
	case !a.allSent || unreadBytes(a.stdin) > 1: // a JSON parser may leave the last newline
		a.owedLines = 1 // no line can stand for a record that the child has not read
		return true
	}
	surplus, a.owedLines = lines > a.owedLines, 0
	close(a.confirmed)
	return surplus
}

func (s *Sink) awaitAcks(ctx context.Context, c *child, confirmed <-chan struct{}, sentBytes int) error {
	ticker := time.NewTicker(s.hintAfter)
	defer ticker.Stop()
	for owedBefore := c.acks.owed(); ; {
		select {
		case <-confirmed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-c.exited:
			if c.acks.owed() == 0 {
				return nil
			}
			return c.exit
		case <-ticker.C:
			owed := c.acks.owed()
			if owed > 0 && owed == owedBefore && unreadBytes(c.stdin) < sentBytes {
				s.hintFlush()
			}
			owedBefore = owed
		}
	}
}

func (s *Sink) hintFlush() {
	s.flushHint.Do(func() {
		s.log.Warn().Msg("the job has read records and not acknowledged them: with --exec-ack it must print a line for each and flush its output (in Python, print(flush=True) or python -u)")
	})
}

func (s *Sink) hintSurplus() {
	s.surplusHint.Do(func() {
		s.log.Warn().Msg("the job printed more lines than it read records, so acks and merged results may have gone to the wrong ones: with --exec-ack print exactly one for each, and all else to standard error")
	})
}
