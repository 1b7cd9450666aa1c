package journal

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	noteDelay          = 15 * time.Millisecond
	noteFlushBytes     = 1 << 20
	maxQueuedNoteBytes = 32 << 20
	maxGroupBytes      = 8 << 20
	minNoteSlackBytes  = 64 << 10
)

// entry is a request, or a note if done is nil.
type entry struct {
	arrival time.Duration
	runs    []ringbuf.Run
	note    []byte
	done    func(firstSeq uint64, err error)

	seq uint64
	err error
}

// Append queues one request and returns at once; call order is log order. Its runs have one origin. They and their
// bytes must stay valid until done. The writer goroutine calls done, in order, after fsync, or
// with an error that wraps ErrUnavailable. After Close, Append calls done itself.
func (j *Journal) Append(arrival time.Duration, runs []ringbuf.Run, done func(firstSeq uint64, err error)) {
	j.mu.Lock()
	if j.closed {
		j.mu.Unlock()
		done(0, fmt.Errorf("%w: it is closed; send again after the restart", ErrUnavailable))
		return
	}
	j.queue = append(j.queue, entry{arrival: arrival, runs: runs, done: done})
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
		taken, end, err := j.commitGroup(rest)
		if closed && err != nil {
			j.closeErr = err
		}
		for _, e := range rest[:taken] {
			switch {
			case e.done == nil:
			case e.err != nil:
				e.done(0, e.err)
			case err != nil:
				e.done(0, err)
			default:
				e.done(e.seq, nil)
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

// commitGroup writes the first few entries with one write and one fsync.
func (j *Journal) commitGroup(entries []entry) (taken int, end Position, err error) {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	start, usedBytes := j.end, int64(0)
	if j.active != nil {
		usedBytes = j.lastSegment().size.Load()
	}
	mustRoll := j.active == nil || usedBytes >= j.segmentBytes
	if mustRoll {
		start, usedBytes = start+fileHeaderBytes, fileHeaderBytes
	}
	firstSeq := j.NextSeq()
	taken, nextSeq := j.encodeGroup(entries, start, min(maxGroupBytes, j.segmentBytes-usedBytes))
	if len(j.buffer) == 0 {
		return taken, j.end, nil
	}
	if mustRoll {
		err = j.roll()
	}
	if err == nil {
		err = j.writeGroup(firstSeq)
	}
	if cap(j.buffer) > 2*maxGroupBytes {
		j.buffer = nil
	}
	if err != nil {
		j.failures.Add(1)
		err = fmt.Errorf("%w: %w; free space on the disk of --data-dir or check it, and send again", ErrUnavailable, err)
		if !j.broken.Swap(true) {
			j.log.Error().Err(err).Msg("the journal cannot write")
		}
		return taken, j.end, err
	}
	j.nextSeq.Store(nextSeq)
	j.syncs.Add(1)
	if j.broken.Swap(false) {
		j.log.Info().Msg("the journal writes again")
	}
	return taken, j.end, nil
}

// encodeGroup fills the buffer until it passes targetBytes, and marks the requests that do not fit on the disk.
func (j *Journal) encodeGroup(entries []entry, start Position, targetBytes int64) (taken int, nextSeq uint64) {
	roomBytes := j.limitBytes() - j.bytes.Load() - int64(start-j.end)
	noteSlackBytes := max(j.limitBytes()/16, minNoteSlackBytes)
	buffer, nextSeq, refused := j.buffer[:0], j.NextSeq(), false
	for ; taken < len(entries) && (taken == 0 || int64(len(buffer)) < targetBytes); taken++ {
		e := &entries[taken]
		f, payloadBytes := frame{kind: kindNote, seq: nextSeq, arrival: e.arrival}, int64(len(e.note))
		for i := range e.runs {
			f.count, payloadBytes = f.count+e.runs[i].Count, payloadBytes+int64(len(e.runs[i].Lines))
		}
		e.seq = nextSeq
		hasOrigin := len(e.runs) > 0 && e.runs[0].Origin != 0
		if hasOrigin {
			payloadBytes += originBytes
		}
		overBytes := int64(len(buffer)) + frameHeaderBytes + payloadBytes - roomBytes
		switch {
		case e.done == nil && overBytes > noteSlackBytes:
			j.notesDropped.Add(1)
			continue
		case e.done == nil:
		case f.count == 0:
			continue
		case overBytes > 0 || payloadBytes > maxPayloadBytes:
			e.err, refused = j.refuse(payloadBytes), true
			continue
		default:
			f.kind = kindRecords
			j.full.Store(false)
		}
		at := len(buffer)
		buffer = append(append(buffer, make([]byte, frameHeaderBytes)...), e.note...)
		if hasOrigin {
			f.kind, buffer = kindOrigin, le.AppendUint64(buffer, e.runs[0].Origin)
		}
		for i := range e.runs {
			buffer = append(buffer, e.runs[i].Lines...)
		}
		f.payload = buffer[at+frameHeaderBytes:]
		f.putHeader(buffer[at:], start+Position(at))
		nextSeq = f.endSeq()
	}
	if refused {
		j.failures.Add(1)
	}
	j.buffer = buffer
	return taken, nextSeq
}

func (j *Journal) refuse(payloadBytes int64) error {
	if most := min(maxPayloadBytes, j.limitBytes()-2*fileHeaderBytes-frameHeaderBytes); payloadBytes > most {
		return fmt.Errorf("%w: a request of %s is over the %s that --max-disk and the format allow; send smaller requests",
			ErrUnavailable, humanize.IBytes(uint64(payloadBytes)), humanize.IBytes(uint64(max(most, 0))))
	}
	j.full.Store(true)
	return fmt.Errorf("%w: it has reached --max-disk (%s); send again when the sink has caught up, or raise --max-disk",
		ErrUnavailable, humanize.IBytes(uint64(j.maxBytes)))
}

func (j *Journal) lastSegment() *segment {
	segments := j.snapshot()
	return segments[len(segments)-1]
}

func (j *Journal) writeGroup(firstSeq uint64) error {
	seg := j.lastSegment()
	offset := seg.size.Load()
	_, err := j.active.WriteAt(j.buffer, offset)
	if err == nil {
		err = j.active.Sync()
	}
	if err != nil {
		if j.active.Truncate(offset) != nil || j.active.Sync() != nil {
			// The next segment's start disowns the tail. If this fails too, the next group tries again.
			_ = j.roll()
		}
		return err
	}
	seg.remember(mark{firstSeq, offset})
	seg.size.Add(int64(len(j.buffer)))
	j.bytes.Add(int64(len(j.buffer)))
	j.end = seg.end()
	return nil
}

func (j *Journal) seal() {
	if j.active != nil {
		_ = j.active.Close() // all that counts in it is synced
		j.active = nil
	}
}

// roll starts a new segment. The old one stays sealed even on failure, since the new file may exist.
func (j *Journal) roll() error {
	j.seal()
	seg := newSegment(j.dir, j.end, j.NextSeq())
	header := fileHeader(segmentMagic, uint64(seg.base), seg.firstSeq)
	if err := writeAtomically(context.Background(), j.disk, seg.path, bytes.NewReader(header)); err != nil {
		return err
	}
	file, err := j.disk.Open(seg.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	seg.size.Store(fileHeaderBytes)
	j.bytes.Add(fileHeaderBytes)
	j.active, j.end = file, seg.end()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.segments = append(j.segments, seg)
	return nil
}
