// Package saved is what a gateway writes about its lanes: checkpoints, and the
// notes in the journal between them. From the two it works out where each lane stood.
package saved

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// The first byte of each is its version.
const checkpointVersion, noteVersion = 2, 1

// Checkpoint is a gateway at one time. Each lane is caught at a moment of its own, after the streams' positions.
type Checkpoint struct {
	Streams []Stream
	Lanes   []Lane
}

// Stream is one stream of a checkpoint.
type Stream struct {
	Name              string
	Position          uint64 // in its journal
	NextSeq, Received uint64
	Invalid, Rejected uint64
}

// Lane is one lane of a checkpoint.
type Lane struct {
	Name       string
	NextSeqs   []uint64 // one for each stream that it reads
	Notes      uint64   // how many of its notes this includes
	Settled    []uint64 // by outcome
	Late       uint64
	Filtered   uint64
	LostWeight float64
	Pending    []ratecontrol.Span
	State      []byte // its processor's snapshot, if it has one
}

// NextSeqIn is the lane's place in the stream of a record, or nil if it does not read that stream.
func (l *Lane) NextSeqIn(seq uint64) *uint64 {
	for i, next := range l.NextSeqs {
		if ringbuf.StreamOf(next) == ringbuf.StreamOf(seq) {
			return &l.NextSeqs[i]
		}
	}
	return nil
}

// SetLedger notes the settled counts.
func (l *Lane) SetLedger(ledger ratecontrol.Ledger) {
	l.Settled, l.Late, l.LostWeight = nil, ledger.Late, ledger.LostWeight
	for outcome := ratecontrol.Processed; outcome.Known(); outcome++ {
		l.Settled = append(l.Settled, ledger.Count(outcome))
	}
}

func (l *Lane) ledger() (ledger ratecontrol.Ledger) {
	for outcome := ratecontrol.Processed; outcome.Known() && int(outcome) < len(l.Settled); outcome++ {
		ledger.Settle(outcome, int(l.Settled[outcome]), 1, false)
	}
	ledger.Late, ledger.LostWeight = l.Late, l.LostWeight
	return ledger
}

// OldestSeq is the first record of a stream that a restart from this checkpoint may need.
func (c *Checkpoint) OldestSeq(s Stream) uint64 {
	oldest := s.NextSeq
	for _, lane := range c.Lanes {
		if next := lane.NextSeqIn(oldest); next != nil {
			oldest = min(oldest, *next)
		}
		for _, span := range lane.Pending {
			if ringbuf.StreamOf(span.Seq) == ringbuf.StreamOf(oldest) {
				oldest = min(oldest, span.Seq)
				break
			}
		}
	}
	return oldest
}

// Encode returns the checkpoint's bytes.
func (c *Checkpoint) Encode() ([]byte, error) {
	data := bytes.NewBuffer([]byte{checkpointVersion})
	err := gob.NewEncoder(data).Encode(c)
	return data.Bytes(), err
}

// Decode undoes Encode.
func Decode(data []byte) (*Checkpoint, error) {
	if err := checkVersion(data, checkpointVersion); err != nil {
		return nil, err
	}
	if data[0] == 1 {
		return decodeVersion1(data[1:])
	}
	c := new(Checkpoint)
	return c, gob.NewDecoder(bytes.NewReader(data[1:])).Decode(c)
}

func checkVersion(data []byte, newest byte) error {
	if len(data) == 0 || data[0] < 1 || data[0] > newest {
		return fmt.Errorf("it was written by a later Tidegate, in a version after %d; upgrade", newest)
	}
	return nil
}
