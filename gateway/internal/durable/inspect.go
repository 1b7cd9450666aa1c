package durable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Inspection is a folder that no gateway uses.
type Inspection struct {
	store   *Store
	replay  *replay
	pending []ratecontrol.Backlog // of the checkpoint's lanes
}

// Inspect takes over a store that has just been opened.
func (s *Store) Inspect() (*Inspection, error) {
	if s.last == nil {
		return nil, fmt.Errorf("%s has no checkpoint, so it knows no lane; a start gives all its records to the sinks", s.config.Dir)
	}
	in := &Inspection{store: s, replay: s.newReplay(s.last)}
	for _, log := range s.logs {
		if _, err := in.replay.play(log); err != nil {
			return nil, err
		}
	}
	for _, lane := range s.last.Lanes {
		pending, err := in.replay.pending(lane)
		if err != nil {
			return nil, err
		}
		in.pending = append(in.pending, pending)
	}
	return in, nil
}

// Lanes says what the folder holds for each.
func (in *Inspection) Lanes() (lanes []stats.StoredLane) {
	for i, lane := range in.store.last.Lanes {
		ledger := in.replay.standings[lane.Key()].Ledger
		stored := stats.StoredLane{
			Name: lane.Name, Processed: ledger.Count(ratecontrol.Processed), Shed: ledger.Shed(), Pending: uint64(in.pending[i].Len()), StateBytes: lane.StateBytes,
		}
		for _, next := range lane.NextSeqs {
			stored.From = append(stored.From, in.replay.logs[ringbuf.StreamOf(next)].name)
		}
		lanes = append(lanes, stored)
	}
	return lanes
}

func (in *Inspection) find(name string) (int, error) {
	var names []string
	for _, lane := range in.store.last.Lanes {
		names = append(names, lane.Name)
	}
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("the folder has no lane %q; it has %q", name, names)
}

// Export writes a lane's pending records as they arrived. It goes on past damage, and reports that at the end.
func (in *Inspection) Export(name string, out io.Writer) error {
	i, err := in.find(name)
	if err != nil {
		return err
	}
	var damaged int
	for seq, count := range in.pending[i].All() {
		if err := in.replay.read(ratecontrol.Span{Seq: seq, Count: count}, func(run ringbuf.Run) error {
			if run.Lines == nil {
				damaged += run.Count
			}
			_, err := out.Write(run.Lines)
			return err
		}); err != nil {
			return err
		}
	}
	if damaged > 0 {
		return fmt.Errorf("%d of the records were in a damaged part of the journal; all others were written", damaged)
	}
	return nil
}

// Drop forgets a lane, in both checkpoints.
func (in *Inspection) Drop(name string) error {
	dropped, err := in.find(name)
	if err != nil {
		return err
	}
	last := in.store.last
	last.Lanes, in.pending = slices.Delete(last.Lanes, dropped, dropped+1), slices.Delete(in.pending, dropped, dropped+1)
	var lanes []saved.Source
	for _, lane := range last.Lanes {
		lanes = append(lanes, lane.AsRead)
	}
	return errors.Join(in.store.write(context.Background(), last, lanes), in.store.write(context.Background(), last, lanes))
}

// Close releases the folder.
func (in *Inspection) Close() error { return in.store.Close() }
