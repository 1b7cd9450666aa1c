package execsink

import (
	"bytes"
	"errors"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// replayBytes covers the pipe, and the input buffers of the common languages.
	replayBytes = 128 << 10
	// A program that takes nothing of a replay for so long hangs.
	replayPatience = 30 * time.Second
	replayPiece    = 4 << 10
)

var errReplaying = errors.New("it is being given its last records again")

// stretch is the last records that were confirmed without acks. A child that ends may not have worked on them.
type stretch struct {
	lines        []byte
	repeatedUpTo int // in lines: these have been given to two children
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
	hung := time.AfterFunc(replayPatience, c.kill)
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
	s.recent.forget(given)
	if !whole && given > 0 {
		s.log.Error().Msg("the job has ended three times over one record, which is passed over though it counts as processed; with --exec-ack it would be refused")
	}
	s.recent.repeatedUpTo = len(s.recent.lines)
	return whole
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
