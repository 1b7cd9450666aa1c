package saved

import (
	"bytes"
	"encoding/gob"

	"github.com/tidegate/tidegate/ratecontrol"
)

// decodeEarlier reads versions 1 and 2, which are one gob. Version 1 has one stream, which is now events.
func decodeEarlier(version byte, data []byte) (*Checkpoint, error) {
	var old struct {
		Position, NextSeq, Received, Invalid, Rejected uint64

		Streams []Stream
		Lanes   []struct {
			Name                           string
			NextSeq, Notes, Late, Filtered uint64
			NextSeqs, Settled              []uint64
			LostWeight                     float64
			Pending                        []ratecontrol.Span
			State                          []byte
		}
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&old); err != nil {
		return nil, err
	}
	c := &Checkpoint{Streams: old.Streams}
	if version == 1 {
		c.Streams = []Stream{{Name: "events", Position: old.Position, NextSeq: old.NextSeq, Received: old.Received, Invalid: old.Invalid, Rejected: old.Rejected}}
	}
	for _, l := range old.Lanes {
		lane := Lane{
			Name: l.Name, NextSeqs: l.NextSeqs, Notes: l.Notes, Settled: l.Settled, Late: l.Late, Filtered: l.Filtered, LostWeight: l.LostWeight,
			StateBytes: uint64(len(l.State)), state: l.State,
		}
		if version == 1 {
			lane.NextSeqs = []uint64{l.NextSeq}
		}
		var pending ratecontrol.Backlog
		for _, span := range l.Pending {
			pending.Put(span)
		}
		lane.SetPending(pending)
		c.Lanes = append(c.Lanes, lane)
	}
	return c, nil
}
