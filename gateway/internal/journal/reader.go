package journal

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"sort"

	"github.com/tidegate/tidegate/ringbuf"
)

// Span is the records of one request.
type Span struct {
	Seq   uint64
	Count int
}

// Replay reports the requests and notes at or after from, in log order. Call it before the first
// Append. The callbacks may call Read; a note's data is valid during its call only.
func (j *Journal) Replay(from Position, records func(Span), note func(data []byte) error) error {
	j.writeMu.Lock()
	if from > j.end { // the tail was lost; what is written next must still come after from
		j.damaged.Add(1)
		j.log.Error().Uint64("bytes", uint64(from-j.end)).Msg("the journal ends before its checkpoint: check the disk")
		j.seal()
		j.end = from
		j.advancePosition(from)
	}
	segments, end := j.snapshot(), j.end
	j.writeMu.Unlock()

	scan := scanner{journal: j}
	for _, seg := range segments {
		if seg.end() <= from {
			continue
		}
		scan.seek(seg, fileHeaderBytes)
		for limit := int64(min(seg.end(), end) - seg.base); ; {
			f, at, err := scan.nextDurable(limit)
			if atEnd(err) {
				break
			}
			switch {
			case err != nil, seg.base+Position(at) < from:
			case f.kind == kindNote:
				err = note(f.payload)
			default:
				records(Span{Seq: f.seq, Count: f.count})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Reader reads records by sequence number. It is for one goroutine at a time.
type Reader struct {
	scan        scanner
	passedSeq   uint64      // the frames behind the scanner hold only lower numbers
	frame, rest ringbuf.Run // the last frame read, and its part after the last result
}

// NewReader returns a Reader, which may run beside Append and Trim.
func (j *Journal) NewReader() *Reader { return &Reader{scan: scanner{journal: j}} }

// Read returns up to maxRecords durable records from seq on, out of one frame; their Lines are valid
// until the next Read. If seq is gone it returns ErrMissing and a run whose Count, which maxRecords
// does not limit, says how many are. At or past NextSeq it returns io.EOF.
func (r *Reader) Read(seq uint64, maxRecords int) (ringbuf.Run, error) {
	if !holds(r.frame, seq) {
		foundSeq, err := r.find(seq)
		if err != nil {
			return ringbuf.Run{Seq: seq}, err
		}
		if foundSeq > seq {
			return ringbuf.Run{Seq: seq, Count: int(min(foundSeq-seq, math.MaxInt))}, ErrMissing
		}
	}
	if !holds(r.rest, seq) {
		r.rest = r.frame
	}
	_, run := r.rest.Cut(int(seq - r.rest.Seq))
	run, r.rest = run.Cut(max(maxRecords, 1))
	return run, nil
}

func holds(run ringbuf.Run, seq uint64) bool {
	return seq >= run.Seq && seq-run.Seq < uint64(run.Count)
}

// find loads the frame that holds seq, or else returns the next number that may exist.
func (r *Reader) find(seq uint64) (uint64, error) {
	j := r.scan.journal
	endSeq := j.NextSeq() // before the segments, so that they cover it
	if seq >= endSeq {
		return 0, io.EOF
	}
	segments := j.snapshot()
	after := sort.Search(len(segments), func(i int) bool { return segments[i].firstSeq > seq })
	if after < len(segments) {
		endSeq = segments[after].firstSeq
	}
	if after == 0 {
		return endSeq, nil
	}
	seg := segments[after-1]
	if offset := seg.offsetBefore(seq); seg != r.scan.segment || seq < r.passedSeq || offset > r.scan.offset {
		r.scan.seek(seg, offset)
		r.passedSeq = seq
	}
	r.frame, r.rest = ringbuf.Run{}, ringbuf.Run{}
	for {
		f, _, err := r.scan.nextDurable(seg.size.Load())
		if atEnd(err) || errors.Is(err, fs.ErrNotExist) {
			return endSeq, nil
		} else if err != nil {
			return 0, err
		}
		r.passedSeq = max(r.passedSeq, f.endSeq())
		if f.kind != kindNote && f.endSeq() > seq {
			r.frame = f.records()
			return f.seq, nil
		}
	}
}

// Close frees the Reader's buffer.
func (r *Reader) Close() error {
	*r = Reader{scan: scanner{journal: r.scan.journal}}
	return nil
}
