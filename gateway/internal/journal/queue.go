package journal

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	noteDelay          = 15 * time.Millisecond
	noteFlushBytes     = 1 << 20
	maxQueuedNoteBytes = 4 << 20
)

// entry is a request, or a note if done is nil.
type entry struct {
	runs []ringbuf.Run
	note []byte
	done func(firstSeq uint64, err error)

	seq uint64
	err error // why it is not written
}

// Append queues one request and returns at once; call order is log order. Its runs have their arrival times. They and their
// bytes must stay valid until done. The writer goroutine calls done, in order, after fsync, or
// with an error that wraps ErrUnavailable or ErrTooLarge. After Close, Append calls done itself.
func (j *Journal) Append(runs []ringbuf.Run, done func(firstSeq uint64, err error)) {
	j.mu.Lock()
	if j.closed {
		j.mu.Unlock()
		done(0, fmt.Errorf("%w: it is closed; send again after the restart", ErrUnavailable))
		return
	}
	j.queue = append(j.queue, entry{runs: runs, done: done})
	j.mu.Unlock()
	j.wakeWriter()
}

// Note queues a copy of data, to go out with the next group or within 20 ms. It never waits for
// the disk, and the note is dropped if the disk fails or falls far behind. It may be called from done.
func (j *Journal) Note(data []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	start := len(j.notes)
	if start+len(data) > maxQueuedNoteBytes {
		j.notesDropped.Add(1)
		j.wakeWriter()
		return
	}
	select {
	case <-j.stopped:
		return
	default:
	}
	if len(j.queue) == 0 {
		j.noteTimer.Reset(noteDelay)
	}
	j.notes = append(j.notes, data...)
	j.queue = append(j.queue, entry{note: j.notes[start:]})
	if len(j.notes) >= noteFlushBytes {
		j.wakeWriter()
	}
}

func (j *Journal) wakeWriter() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

func (j *Journal) writeLoop() {
	defer close(j.stopped)
	var batch []entry
	var notes []byte
	for range j.wake {
		if j.writeQueue(&batch, &notes) {
			j.writeQueue(&batch, &notes) // the notes that the last requests' done gave
			j.noteTimer.Stop()
			return
		}
	}
}

// writeQueue swaps the queue for the spare buffers and commits it.
func (j *Journal) writeQueue(batch *[]entry, notes *[]byte) (closed bool) {
	j.mu.Lock()
	*batch, j.queue = j.queue, (*batch)[:0]
	*notes, j.notes = j.notes, (*notes)[:0]
	closed = j.closed
	j.mu.Unlock()
	for rest := *batch; len(rest) > 0; {
		taken, end := j.commitGroup(rest)
		for _, e := range rest[:taken] {
			if e.done != nil {
				e.done(e.seq, e.err)
			} else if e.err != nil {
				j.notesDropped.Add(1)
			}
			if closed && e.done == nil && !errors.Is(e.err, errNoRoom) {
				j.closeErr = cmp.Or(e.err, j.closeErr)
			}
		}
		j.advancePosition(end)
		rest = rest[taken:]
	}
	clear(*batch)
	if n := j.notesDropped.Swap(0); n > 0 && !j.full.Load() {
		j.log.Warn().Uint64("notes", n).Msg("the journal dropped notes; a crash now may repeat some records")
	}
	return closed
}

func (j *Journal) advancePosition(to Position) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.position.Store(max(j.position.Load(), uint64(to)))
}
