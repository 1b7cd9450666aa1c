package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"sort"

	"github.com/tidegate/tidegate/ringbuf"
)

// Replay reports the notes at or after from, in log order. Call it before the first
// Append. The callback may call Read; a note's data is valid during its call only.
func (j *Journal) Replay(from Position, note func(data []byte) error) error {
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
				var data []byte
				if data, err = scan.load(at+frameHeaderBytes, f.payloadBytes, limit); err == nil {
					err = note(data[:f.payloadBytes])
				}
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
	scan      scanner
	passedSeq uint64      // the frames behind the scanner hold only lower numbers
	unread    ringbuf.Run // the rest of the last frame, without its lines
	unreadAt  int64       // where those begin; the frame ends at the scanner
	piece     ringbuf.Run // the part just before that, less what has been given out
}

// NewReader returns a Reader, which may run beside Append and Trim.
func (j *Journal) NewReader() *Reader { return &Reader{scan: scanner{journal: j}} }

// Read returns up to maxRecords durable records from seq on, out of one frame; their Lines are valid
// until the next Read. If seq is gone it returns ErrMissing and a run whose Count, which maxRecords
// does not limit, says how many are. At or past NextSeq it returns io.EOF.
func (r *Reader) Read(seq uint64, maxRecords int) (ringbuf.Run, error) {
	if !holds(r.piece, seq) && !holds(r.unread, seq) {
		if foundSeq, err := r.find(seq); err != nil {
			return ringbuf.Run{Seq: seq}, err
		} else if foundSeq > seq {
			return ringbuf.Run{Seq: seq, Count: int(min(foundSeq-seq, math.MaxInt))}, ErrMissing
		}
	}
	for !holds(r.piece, seq) {
		if err := r.readPiece(); err != nil {
			run := ringbuf.Run{Seq: seq, Count: r.unread.Count - int(seq-r.unread.Seq)}
			if r.unread, r.piece, r.passedSeq = (ringbuf.Run{}), (ringbuf.Run{}), math.MaxUint64; isGone(err) {
				return run, ErrMissing
			}
			return ringbuf.Run{Seq: seq}, err
		}
	}
	_, run := r.piece.Cut(int(seq - r.piece.Seq))
	run, r.piece = run.Cut(max(maxRecords, 1))
	return run, nil
}

func isGone(err error) bool {
	return atEnd(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errShrunk)
}

func (r *Reader) readPiece() error {
	left := r.scan.offset - r.unreadAt
	for size := min(readPieceBytes, left); ; size = min(2*size, left) {
		data, err := r.scan.load(r.unreadAt, size, r.scan.offset)
		if err != nil {
			return err
		}
		r.piece, r.piece.Lines = r.unread, data[:bytes.LastIndexByte(data[:size], '\n')+1]
		if size < left {
			r.piece.Count = min(bytes.Count(r.piece.Lines, []byte("\n")), r.unread.Count)
		}
		if len(r.piece.Lines) > 0 {
			r.unread.Seq, r.unread.Count = r.unread.Seq+uint64(r.piece.Count), r.unread.Count-r.piece.Count
			r.unreadAt += int64(len(r.piece.Lines))
			return nil
		}
		if size == left {
			return io.EOF
		}
	}
}

func holds(run ringbuf.Run, seq uint64) bool {
	return seq >= run.Seq && seq-run.Seq < uint64(run.Count)
}

// find enters the frame that holds seq, or else returns the next number that may exist.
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
	r.unread, r.piece = ringbuf.Run{}, ringbuf.Run{}
	for {
		f, at, err := r.scan.nextDurable(seg.size.Load())
		if isGone(err) {
			return endSeq, nil
		} else if err != nil {
			return 0, err
		}
		r.passedSeq = max(r.passedSeq, f.endSeq())
		if f.kind != kindNote && f.endSeq() > seq {
			return f.seq, r.enter(f, at+frameHeaderBytes)
		}
	}
}

func (r *Reader) enter(f frame, payloadAt int64) error {
	run := ringbuf.Run{Count: f.count, Seq: f.seq, Arrival: f.arrival}
	if f.kind == kindOrigin {
		data, err := r.scan.load(payloadAt, originBytes, r.scan.offset)
		if err != nil {
			return err
		}
		run.Origin, payloadAt = le.Uint64(data), payloadAt+originBytes
	}
	r.unread, r.unreadAt = run, payloadAt
	return nil
}

// Close frees the Reader's buffer.
func (r *Reader) Close() error {
	*r = Reader{scan: scanner{journal: r.scan.journal}}
	return nil
}
