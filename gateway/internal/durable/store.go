package durable

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
	"github.com/tidegate/tidegate/ringbuf"
)

// Config sets up a store.
type Config struct {
	Dir          string
	FS           journal.FS // nil for the real one
	MaxBytes     int
	RecoveryTime time.Duration
	// Load gives the features of a checkpoint's duration that only the caller knows: CPU, network buffers and state.
	Load func() checkpoint.Features
	Log  zerolog.Logger
}

// Store is an open data folder.
type Store struct {
	config  Config
	journal *journal.Journal
	stream  *stream.Stream

	checkpointMu sync.Mutex
	previous     journalMark
	stop         context.CancelFunc
	running      sync.WaitGroup

	mu     sync.Mutex
	timer  *checkpoint.Timer
	counts stats.Checkpoints
	gc     gcAccount
}

// journalMark is what a checkpoint needs of the journal.
type journalMark struct {
	position journal.Position
	seq      uint64
}

// Open opens or creates the folder. Recover comes next.
func Open(config Config) (*Store, error) {
	j, err := journal.Open(journal.Options{Dir: config.Dir, FS: config.FS, MaxBytes: int64(config.MaxBytes), Log: config.Log})
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	return &Store{config: config, journal: j, timer: checkpoint.NewTimer(config.RecoveryTime), stop: func() {}}, nil
}

// Journal is for the stream.
func (s *Store) Journal() stream.Journal { return streamJournal{s.journal} }

type streamJournal struct{ *journal.Journal }

func (j streamJournal) NewReader() lane.Reader { return reader{j.Journal.NewReader()} }

type reader struct{ *journal.Reader }

func (r reader) Read(seq uint64, maxRecords int) (ringbuf.Run, error) {
	run, err := r.Reader.Read(seq, maxRecords)
	if errors.Is(err, journal.ErrMissing) {
		return ringbuf.Run{Seq: seq, Count: min(run.Count, maxRecords)}, nil
	}
	return run, err
}

// Start begins to take checkpoints.
func (s *Store) Start() {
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
func (s *Store) Close() error { return s.journal.Close() }

// Stats describe the folder since this start.
func (s *Store) Stats() *stats.Disk {
	j := s.journal.Stats()
	s.mu.Lock()
	defer s.mu.Unlock()
	disk := &stats.Disk{
		Bytes: j.Bytes, MaxBytes: j.MaxBytes, Segments: j.Segments, Syncs: j.Syncs, Failures: j.Failures,
		Damaged: j.Damaged, TornTails: j.TornTails, Failing: j.Failing, Checkpoints: s.counts,
	}
	disk.Checkpoints.Importances = s.timer.Importances()
	return disk
}
