package saved

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/tidegate/tidegate/ratecontrol/seqset"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

// Source gives a lane, and what writes its processor's snapshot, which may be nil.
type Source func() (Lane, func(io.Writer) error, error)

// AsRead is the source for a lane that came from Decode.
func (l *Lane) AsRead() (Lane, func(io.Writer) error, error) {
	return *l, func(w io.Writer) error {
		_, err := w.Write(l.state)
		return err
	}, nil
}

// Write gives the checkpoint these lanes. It asks for one at a time, so that only one copy of state is in memory.
func (c *Checkpoint) Write(w io.Writer, lanes []Source) error {
	if _, err := w.Write([]byte{checkpointVersion}); err != nil {
		return err
	}
	c.Lanes = nil
	for _, source := range lanes {
		lane, writeState, err := source()
		state := &snapshot.Counter{Writer: w}
		if err == nil && writeState != nil {
			err = writeState(state)
		}
		if err != nil {
			return fmt.Errorf("lane %s: %w", lane.Name, err)
		}
		lane.StateBytes = state.Bytes
		c.Lanes = append(c.Lanes, lane)
	}
	last := &snapshot.Counter{Writer: w}
	if err := gob.NewEncoder(last).Encode(c); err != nil {
		return err
	}
	return binary.Write(w, binary.BigEndian, last.Bytes)
}

// Decode undoes Write. The lanes' snapshots are parts of data.
func Decode(data []byte) (*Checkpoint, error) {
	if err := checkVersion(data, checkpointVersion); err != nil {
		return nil, err
	}
	if data[0] < checkpointVersion {
		return decodeEarlier(data[0], data[1:])
	}
	c := new(Checkpoint)
	states, last, err := snapshot.CutLast(data[1:])
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(last)).Decode(c)
	}
	for i := range c.Lanes {
		lane := &c.Lanes[i]
		if _, sound := seqset.Of(lane.Pages); !sound || lane.StateBytes > uint64(len(states)) {
			return nil, snapshot.ErrDamaged
		}
		if lane.StateBytes > 0 {
			lane.state, states = states[:lane.StateBytes], states[lane.StateBytes:]
		}
	}
	return c, err
}

func checkVersion(data []byte, newest byte) error {
	if len(data) == 0 || data[0] < 1 || data[0] > newest {
		return fmt.Errorf("it was written by a later Tidegate, in a version after %d; upgrade", newest)
	}
	return nil
}
