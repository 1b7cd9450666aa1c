package saved

import (
	"bytes"
	"encoding/gob"

	"github.com/tidegate/tidegate/ratecontrol"
)

// decodeVersion1 reads a checkpoint from when there was one stream, which is now events.
func decodeVersion1(data []byte) (*Checkpoint, error) {
	var old struct {
		Position, NextSeq, Received, Invalid, Rejected uint64

		Lanes []struct {
			Name                 string
			NextSeq, Notes, Late uint64
			Settled              []uint64
			LostWeight           float64
			Pending              []ratecontrol.Span
			State                []byte
		}
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&old); err != nil {
		return nil, err
	}
	c := &Checkpoint{Streams: []Stream{{"events", old.Position, old.NextSeq, old.Received, old.Invalid, old.Rejected}}}
	for _, l := range old.Lanes {
		c.Lanes = append(c.Lanes, Lane{
			Name: l.Name, NextSeqs: []uint64{l.NextSeq}, Notes: l.Notes, Settled: l.Settled, Late: l.Late, LostWeight: l.LostWeight, Pending: l.Pending, State: l.State,
		})
	}
	return c, nil
}
