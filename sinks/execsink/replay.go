package execsink

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// replayBytes covers the pipe, and the input buffers of the common languages.
	replayBytes = 128 << 10
	// A program that takes nothing of a replay for so long hangs.
	replayPatience = 30 * time.Second
	replayPiece    = 4 << 10
	// So many children may end over the first record that they get, as in an outage, before that record is blamed.
	maxFalseStarts = 10
	// A child has so many times the usual grace for the records that it holds at the end.
	lastWorkGraces = 8
)

var errReplaying = errors.New("it is being given its last records again")

// stretch is the last records that were confirmed without acks. A child that ends may not have worked on them.
type stretch struct {
	lines        []byte
	repeatedUpTo int // in lines: these have been given to two children
	falseStarts  int
}

func (s *stretch) add(batch *ringbuf.Batch) {
	skipBytes := batch.Bytes() - replayBytes
	if skipBytes > 0 {
		s.forget(len(s.lines))
	}
	for i := range batch.Runs {
		lines := batch.Runs[i].Lines
		if skipBytes < len(lines) {
			s.lines = append(s.lines, lines[lineStart(lines, skipBytes):]...)
		}
		skipBytes -= len(lines)
	}
	if len(s.lines) > 2*replayBytes {
		s.trim()
	}
}

// lineStart is where the line begins that holds the byte at offset.
func lineStart(lines []byte, offset int) int {
	return bytes.LastIndexByte(lines[:max(offset, 0)], '\n') + 1
}

func (s *stretch) trim() { s.forget(lineStart(s.lines, len(s.lines)-replayBytes)) }

func (s *stretch) forget(bytes int) {
	s.lines, s.repeatedUpTo = append(s.lines[:0], s.lines[bytes:]...), max(s.repeatedUpTo-bytes, 0)
}

// replay gives a new child the stretch, and reports whether it took all. If two have ended over the same records, one of those
// may be the cause. They then go one at a time, and a child that ends again costs only the record that it read last.
func (s *Sink) replay(c *child) (whole bool) {
	c.writing.Lock()
	defer c.writing.Unlock()
	s.recent.trim()
	lines, careful := s.recent.lines, s.recent.repeatedUpTo > 0
	if len(lines) == 0 {
		return true
	}
	s.log.Info().Int("records", bytes.Count(lines, []byte("\n"))).Msg("the job gets its last records again, so some will repeat")
	hung := time.AfterFunc(replayPatience, func() { c.end("it read nothing of its last records for " + replayPatience.String()) })
	defer hung.Stop()
	given := 0
	for given < len(lines) {
		size := min(replayPiece, len(lines)-given)
		if careful {
			size = bytes.IndexByte(lines[given:], '\n') + 1
		}
		if _, err := c.stdin.Write(lines[given : given+size]); err != nil || careful && !c.awaitRead() {
			break
		}
		given += size
		hung.Reset(replayPatience)
	}
	whole = given == len(lines)
	if !careful {
		s.recent.repeatedUpTo = len(lines)
		return whole
	}
	if s.recent.settle(given, whole) {
		s.log.Error().Msg("the job keeps ending over one record, which is passed over though it counts as processed; with --exec-ack it would be refused")
	}
	return whole
}

// settle follows a careful replay in which a child read so many bytes. A child that has outlived no record says nothing against the one that it read.
func (s *stretch) settle(given int, whole bool) (passedOver bool) {
	defer func() { s.repeatedUpTo = len(s.lines) }()
	last := lineStart(s.lines, given-1)
	if s.falseStarts++; last == 0 && s.falseStarts < maxFalseStarts {
		s.lines = append(s.lines, s.lines[:given]...)
		s.forget(given)
		return false
	}
	s.falseStarts, s.lines = 0, slices.Delete(s.lines, last, given)
	s.forget(lineStart(s.lines, last-1)) // one that did no harm stays, to show that the next child works
	return given > 0 && (!whole || last == 0)
}

// finish ends the last child, which is nil if it could not be started. Without acks, one that crashes has a successor for its last records.
func (s *Sink) finish(c *child) {
	holdsRecords := false
	if s.calls.TryLock() { // else it hangs
		holdsRecords = !s.ack && len(s.recent.lines) > 0
		s.calls.Unlock()
	}
	if !holdsRecords {
		if c != nil {
			c.stop(s.grace, s.grace)
		}
		return
	}
	patience := lastWorkGraces * s.grace
	ended := c != nil && c.stop(patience, s.grace)
	if ended && c.crashed && !c.killed.Load() {
		var err error
		if c, err = s.spawn(); err == nil {
			hung := time.AfterFunc(patience, c.kill)
			defer hung.Stop()
			s.calls.Lock()
			defer s.calls.Unlock()
			s.replay(c)
		}
		ended = err == nil && c.stop(patience, s.grace)
	}
	if !ended || c.crashed {
		s.log.Error().Msg("the job failed or had to be ended at shutdown, so its last records, which count as processed, may not have been worked on; --exec-ack prevents that")
	}
}

// awaitRead reports whether the child has emptied the pipe. Where that cannot be seen, it is taken to have.
func (c *child) awaitRead() bool {
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		unread := unreadBytes(c.stdin)
		if _, err := c.stdin.Stat(); err != nil { // closed, so that count means nothing
			return false
		}
		if unread == 0 {
			return true
		}
		time.Sleep(pause)
	}
}
