package durable

import (
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ringbuf"
)

// recovery is a restart in progress.
type recovery struct {
	lanes     []*lane.Lane
	logs      map[int]*streamLog  // by the stream's number
	readers   map[int]lane.Reader // likewise
	standings map[string]*saved.Standing
}

// Recover brings the streams of the config, and their lanes, back to where they stood. revive is
// told of each lane that the folder knows, and may attach one that is started only on demand.
func (s *Store) Recover(streams []*stream.Stream, revive func(lane string)) error {
	began := time.Now()
	for i, log := range s.logs {
		log.stream = stream.New(stream.Config{Name: log.name}) // one that has left the settings only carries its counts
		if i < len(streams) {
			log.stream = streams[i]
		}
	}
	changed, err := s.replay(revive)
	// Both checkpoints must know every lane and stream, or a fall back to the older would forget one.
	for i := 0; i < 2 && changed && err == nil; i++ {
		_, err = s.Checkpoint()
	}
	if err != nil {
		return fmt.Errorf("--data-dir %s: %w", s.config.Dir, err)
	}
	s.last, s.counts.RecoverySeconds = nil, time.Since(began).Seconds()
	return nil
}

// replay restores the newest whole checkpoint, and plays the journals after it. It reports whether lanes or streams are new.
func (s *Store) replay(revive func(lane string)) (changed bool, err error) {
	last := s.last
	if last == nil {
		last = s.emptyCheckpoint()
	}
	for _, lane := range last.Lanes {
		revive(lane.Name)
	}
	r := &recovery{lanes: s.lanes(), logs: map[int]*streamLog{}, readers: map[int]lane.Reader{}, standings: map[string]*saved.Standing{}}
	for _, log := range s.logs {
		number := ringbuf.StreamOf(log.from.NextSeq)
		r.logs[number], r.readers[number] = log, log.NewReader()
	}
	for _, lane := range last.Lanes {
		if err := r.restore(lane); err != nil {
			return false, err
		}
	}
	for _, log := range s.logs {
		if err := r.play(log); err != nil {
			return false, err
		}
		log.previous = mark{journal.Position(log.from.Position), last.OldestSeq(log.from)}
	}
	for _, lane := range last.Lanes {
		if err := r.resume(lane); err != nil {
			return false, err
		}
	}
	return s.last == nil || len(last.Streams) < len(s.logs) || r.hasNewReader(), nil
}

// emptyCheckpoint stands in if there is none, so that all of the journals count for the lanes that read them.
func (s *Store) emptyCheckpoint() *saved.Checkpoint {
	empty := new(saved.Checkpoint)
	for _, l := range s.lanes() {
		lane := saved.Lane{Name: l.Name()}
		for _, log := range s.logs {
			if l.Reads(log.from.NextSeq) {
				lane.NextSeqs = append(lane.NextSeqs, log.from.NextSeq)
			}
		}
		empty.Lanes = append(empty.Lanes, lane)
	}
	return empty
}
