package saved

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// An event begins with a byte: an outcome or reweighted, and these flags.
const (
	reweighted = 0x3f
	isLate     = 0x40
	hasWeight  = 0x80
)

// Event is what happened to some records of a lane: they were settled, or got a new weight.
type Event struct {
	ratecontrol.Span
	Outcome          ratecontrol.Outcome
	Late, Reweighted bool
}

// Notes gathers a lane's events. A note is the version, the lane's name, the note's number, and events.
type Notes struct {
	Lane    string
	Written uint64
	data    []byte
}

// Settle adds an outcome.
func (n *Notes) Settle(run ringbuf.Run, outcome ratecontrol.Outcome, late bool) {
	kind := byte(outcome)
	if late {
		kind |= isLate
	}
	n.add(kind, run.Seq, run.Count, run.Weight)
}

// Reweigh adds a change of weight.
func (n *Notes) Reweigh(span ratecontrol.Span) { n.add(reweighted, span.Seq, span.Count, span.Weight) }

func (n *Notes) add(kind byte, seq uint64, count int, weight float64) {
	if len(n.data) == 0 {
		n.data = append(binary.AppendUvarint(append(n.data, noteVersion), uint64(len(n.Lane))), n.Lane...)
		n.data = binary.AppendUvarint(n.data, n.Written+1)
	}
	if weight > 1 {
		kind |= hasWeight
	}
	if n.data = binary.AppendUvarint(binary.AppendUvarint(append(n.data, kind), seq), uint64(count)); weight > 1 {
		n.data = binary.LittleEndian.AppendUint64(n.data, math.Float64bits(weight))
	}
}

// Flush passes what has been gathered to write as one note.
func (n *Notes) Flush(write func(note []byte)) {
	if len(n.data) == 0 {
		return
	}
	write(n.data)
	if n.Written, n.data = n.Written+1, n.data[:0]; cap(n.data) > 1<<20 {
		n.data = nil
	}
}

// noteReader consumes a note. After the first fault it gives zeros.
type noteReader struct {
	data   []byte
	broken bool
}

func (r *noteReader) bytes(size uint64) []byte {
	if r.broken = r.broken || size > uint64(len(r.data)); r.broken {
		return make([]byte, 8)
	}
	taken := r.data[:size]
	r.data = r.data[size:]
	return taken
}

func (r *noteReader) number() uint64 {
	value, size := binary.Uvarint(r.data)
	r.broken = r.broken || size <= 0
	r.bytes(uint64(max(size, 0)))
	return value
}

// ReadNote undoes Notes.
func ReadNote(data []byte) (lane string, number uint64, events []Event, err error) {
	if err := checkVersion(data, noteVersion); err != nil {
		return "", 0, nil, err
	}
	r := noteReader{data: data[1:]}
	lane = string(r.bytes(r.number()))
	for number = r.number(); len(r.data) > 0 && !r.broken; {
		kind, seq, count := r.bytes(1)[0], r.number(), r.number()
		e := Event{Span: ratecontrol.Span{Seq: seq, Count: int(count), Weight: 1}, Late: kind&isLate != 0, Reweighted: kind&reweighted == reweighted}
		if kind&hasWeight != 0 {
			e.Weight = math.Float64frombits(binary.LittleEndian.Uint64(r.bytes(8)))
		}
		e.Outcome = ratecontrol.Outcome(kind & reweighted)
		r.broken = r.broken || !e.Reweighted && !e.Outcome.Known() || count > math.MaxInt32 || !(e.Weight >= 1)
		events = append(events, e)
	}
	if r.broken {
		return "", 0, nil, errors.New("a note in the journal cannot be read")
	}
	return lane, number, events, nil
}
