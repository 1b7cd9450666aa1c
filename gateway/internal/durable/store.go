package durable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
	"github.com/tidegate/tidegate/sinks"
)

// Config sets up a store.
type Config struct {
	Dir          string
	FS           journal.FS // nil for the real one
	Streams      []string   // the first is kept in Dir itself, with the checkpoints
	MaxBytes     int        // for them together
	RecoveryTime time.Duration
	// Load gives the features of a checkpoint's duration that only the caller knows: CPU, network buffers and state.
	Load func() checkpoint.Features
	// Copies is where a checkpoint finds room for its copy of that state.
	Copies sinks.Memory
	Log    zerolog.Logger
}

// Store is an open data folder.
type Store struct {
	config  Config
	reserve *journal.Reserve
	logs    []*streamLog      // those of config.Streams, and then any that only the folder knows
	last    *saved.Checkpoint // from Open to Recover; nil if the folder has none

	lastBytes    atomic.Int64 // of the last checkpoint
	checkpointMu sync.Mutex
	previous     taken // under checkpointMu
	stop         context.CancelFunc
	running      sync.WaitGroup

	mu     sync.Mutex
	timer  *checkpoint.Timer
	counts stats.Checkpoints
	gc     gcAccount
}

// Refusal is the error of a start that will not succeed until the settings or the folder change.
type Refusal struct{ error }

// Unwrap gives the cause.
func (r Refusal) Unwrap() error { return r.error }

// Open opens or creates the folder. Recover comes next.
func Open(config Config) (_ *Store, err error) {
	s := &Store{config: config, reserve: journal.NewReserve(config.FS, config.Dir), timer: checkpoint.NewTimer(config.RecoveryTime), stop: func() {}}
	if err := s.openLogs(); err != nil {
		return nil, errors.Join(Refusal{fmt.Errorf("--data-dir: %w", err)}, s.Close())
	}
	return s, nil
}

// Journal is for the i-th stream, which begins at nextSeq.
func (s *Store) Journal(i int) (_ stream.Journal, nextSeq uint64) {
	return s.logs[i], s.logs[i].NextSeq()
}

// JournalBytes is the size of the i-th stream's journal.
func (s *Store) JournalBytes(i int) int64 { return s.logs[i].Stats().Bytes }

// Start begins to take checkpoints.
func (s *Store) Start() {
	s.keepReserve()
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(func() { s.takeCheckpoints(ctx) })
}

// Stop takes the last checkpoint.
func (s *Store) Stop() {
	s.stop()
	s.running.Wait()
	if _, err := s.Checkpoint(); err != nil {
		s.config.Log.Error().Err(err).Msg("the last checkpoint failed; the next start plays the journal instead")
	}
}

// Close writes the last notes, and releases the folder.
func (s *Store) Close() (err error) {
	for _, log := range slices.Backward(s.logs) { // the first holds the folder's lock
		err = errors.Join(err, log.Close())
	}
	return err
}

// Stats describe the folder since this start.
func (s *Store) Stats() *stats.Disk {
	d := &stats.Disk{MaxBytes: int64(s.config.MaxBytes)}
	for _, log := range s.logs {
		j := log.Stats()
		d.Bytes, d.Segments, d.Syncs, d.Failures = d.Bytes+j.Bytes, d.Segments+j.Segments, d.Syncs+j.Syncs, d.Failures+j.Failures
		d.Damaged, d.TornTails, d.Failing = d.Damaged+j.Damaged, d.TornTails+j.TornTails, d.Failing || j.Failing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d.Checkpoints = s.counts
	d.Checkpoints.Importances = s.timer.Importances()
	return d
}

// lanes lists each lane once, though it may read several streams.
func (s *Store) lanes() (lanes []*lane.Lane) {
	for _, log := range s.logs {
		for _, l := range log.stream.Lanes() {
			if !slices.Contains(lanes, l) {
				lanes = append(lanes, l)
			}
		}
	}
	return lanes
}
