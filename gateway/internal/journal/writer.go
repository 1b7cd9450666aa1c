package journal

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"sync"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const writeBufferBytes = 512 << 10

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeBufferBytes) }}

// frames yields the header of each of an entry's frames, without its checksum, and the runs in it.
func (e *entry) frames() iter.Seq2[frame, []ringbuf.Run] {
	return func(yield func(frame, []ringbuf.Run) bool) {
		if e.done == nil {
			yield(frame{kind: kindNote, payloadBytes: int64(len(e.note))}, nil)
		}
		for rest := e.runs; len(rest) > 0; {
			f, n := frame{kind: kindRecords, arrival: rest[0].Arrival}, 0
			if rest[0].Origin != 0 {
				f.kind, f.payloadBytes = kindOrigin, originBytes
			}
			for ; n < len(rest) && rest[n].Arrival == f.arrival && rest[n].Origin == rest[0].Origin; n++ {
				f.count, f.payloadBytes = f.count+rest[n].Count, f.payloadBytes+int64(len(rest[n].Lines))
			}
			if f.count > 0 && !yield(f, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (e *entry) size() (bytes int64) {
	for f := range e.frames() {
		bytes += frameHeaderBytes + f.payloadBytes
	}
	return bytes
}

// encode writes the entries that have no error, and numbers their records.
func (j *Journal) encode(out *bufio.Writer, group []entry) (end Position, nextSeq uint64) {
	end, nextSeq = j.end, j.NextSeq()
	for i := range group {
		e := &group[i]
		if e.err != nil {
			continue
		}
		e.seq = nextSeq
		for f, runs := range e.frames() {
			opening := e.note
			if f.kind == kindOrigin {
				opening = le.AppendUint64(j.scratch[frameHeaderBytes:frameHeaderBytes], runs[0].Origin)
			}
			f.seq, f.payloadSum = nextSeq, checksum(opening)
			for i := range runs {
				f.payloadSum = crc32.Update(f.payloadSum, castagnoli, runs[i].Lines)
			}
			_, _ = out.Write(f.appendHeader(j.scratch[:0], end)) // Flush reports it
			_, _ = out.Write(opening)
			for i := range runs {
				_, _ = out.Write(runs[i].Lines)
			}
			end, nextSeq = end+Position(frameHeaderBytes+f.payloadBytes), f.endSeq()
		}
	}
	return end, nextSeq
}

func (j *Journal) mustRoll() bool {
	return j.active == nil || j.lastSegment().size.Load() >= j.segmentBytes
}

func (j *Journal) lastSegment() *segment {
	segments := j.snapshot()
	return segments[len(segments)-1]
}

func (j *Journal) write(group []entry) error {
	if j.mustRoll() {
		if err := j.roll(); err != nil {
			return err
		}
	}
	seg := j.lastSegment()
	offset, out := seg.size.Load(), writeBuffers.Get().(*bufio.Writer)
	defer writeBuffers.Put(out)
	out.Reset(io.NewOffsetWriter(j.active, offset))
	end, nextSeq := j.encode(out, group)
	err, began := out.Flush(), time.Now()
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
	j.syncs.Add(1)
	j.syncTime.Add(int64(time.Since(began)))
	seg.remember(mark{j.NextSeq(), offset})
	seg.size.Add(int64(end - j.end))
	j.bytes.Add(int64(end - j.end))
	j.end = end
	if j.nextSeq.Swap(nextSeq) != nextSeq {
		j.markEnd()
	}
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
	if err := writeAtomically(j.disk, seg.path, copyOf(bytes.NewReader(header))); err != nil {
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
