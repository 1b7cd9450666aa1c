// Package saved is what a gateway writes about its lanes: checkpoints, and the
// notes in the journal between them. From the two it works out where each lane stood.
package saved

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/tidegate/tidegate/ratecontrol"
)

// version is the first byte of a checkpoint and of a note.
const version = 1

// Checkpoint is a gateway at one time. Each lane is caught at a moment of its own, after Position.
type Checkpoint struct {
	Position          uint64 // in the journal
	NextSeq, Received uint64
	Invalid, Rejected uint64
	Lanes             []Lane
}

// Lane is one lane of a checkpoint.
type Lane struct {
	Name       string
	NextSeq    uint64
	Notes      uint64   // how many of its notes this includes
	Settled    []uint64 // by outcome
	Late       uint64
	LostWeight float64
	Pending    []ratecontrol.Span
	State      []byte // its processor's snapshot, if it has one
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

// OldestSeq is the first record that a restart from this checkpoint may need.
func (c *Checkpoint) OldestSeq() uint64 {
	oldest := c.NextSeq
	for _, lane := range c.Lanes {
		if oldest = min(oldest, lane.NextSeq); len(lane.Pending) > 0 {
			oldest = min(oldest, lane.Pending[0].Seq)
		}
	}
	return oldest
}

// Encode returns the checkpoint's bytes.
func (c *Checkpoint) Encode() ([]byte, error) {
	data := bytes.NewBuffer([]byte{version})
	err := gob.NewEncoder(data).Encode(c)
	return data.Bytes(), err
}

// Decode undoes Encode.
func Decode(data []byte) (*Checkpoint, error) {
	if err := checkVersion(data); err != nil {
		return nil, err
	}
	c := new(Checkpoint)
	return c, gob.NewDecoder(bytes.NewReader(data[1:])).Decode(c)
}

func checkVersion(data []byte) error {
	if len(data) == 0 || data[0] != version {
		return fmt.Errorf("it was written by a later Tidegate, which does not use version %d; upgrade", version)
	}
	return nil
}
