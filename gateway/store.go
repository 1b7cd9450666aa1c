package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

// store is the gateway's data folder.
type store struct {
	journal *journal.Journal

	appendMu           sync.Mutex // gives the journal requests in the order of their arrival times
	appended, answered uint64     // under the commit lock

	checkpointMu sync.Mutex // checkpoints never overlap
	previous     journalMark
	stop         context.CancelFunc
	running      sync.WaitGroup

	mu     sync.Mutex
	timer  *checkpoint.Timer
	counts CheckpointStats
	gc     gcAccount
}

// journalMark is what a checkpoint needs of the journal.
type journalMark struct {
	position journal.Position
	seq      uint64
}

// openStore opens the data folder, if there is one, and brings the lanes back to where they stood.
func (g *Gateway) openStore() error {
	if g.config.DataDir == "" {
		return nil
	}
	began := time.Now()
	j, err := journal.Open(journal.Options{Dir: g.config.DataDir, FS: g.config.disk, MaxBytes: int64(g.config.MaxDiskBytes), Log: g.config.Log})
	if err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	g.store = &store{journal: j, timer: checkpoint.NewTimer(g.config.RecoveryTime), stop: func() {}}
	for _, l := range g.lanes {
		g.store.attach(l)
	}
	lanesChanged, err := g.recoverLanes()
	// Both checkpoints must know every lane, or a fall back to the older would forget one.
	for i := 0; i < 2 && lanesChanged && err == nil; i++ {
		_, err = g.Checkpoint()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("--data-dir %s: %w", g.config.DataDir, err), g.store.close())
	}
	g.store.counts.RecoverySeconds = time.Since(began).Seconds()
	return nil
}

func (g *Gateway) startStore() {
	if g.store == nil {
		return
	}
	var ctx context.Context
	ctx, g.store.stop = context.WithCancel(context.Background())
	g.store.running.Go(func() { g.takeCheckpoints(ctx) })
	for _, l := range g.currentLanes() {
		l.wake()
	}
}

// appending reports whether a request is on its way through the journal. It is called with the commit lock held.
func (s *store) appending() bool { return s != nil && s.answered < s.appended }

func (s *store) close() error {
	if s == nil {
		return nil
	}
	return s.journal.Close()
}

// laneDisk is a lane's part of the journal. It is under the lane's lock.
type laneDisk struct {
	journal *journal.Journal
	notes   saved.Notes
	loading bool
}

func (s *store) attach(l *lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disk = &laneDisk{journal: s.journal, notes: saved.Notes{Lane: l.name}}
}

func (l *lane) reweighted(span ratecontrol.Span) {
	if l.disk != nil {
		l.disk.notes.Reweigh(span)
	}
}

func (l *lane) nextSeq() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.NextSeq()
}

func (l *lane) setNextSeq(seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dispatcher.SetNextSeq(seq)
}

// tendDisk follows every step of the dispatcher: it writes what was settled, and keeps the spool loaded.
func (l *lane) tendDisk() {
	l.disk.notes.Flush(l.disk.journal.Note)
	if _, wanted := l.dispatcher.WantsLoaded(); wanted && !l.disk.loading && !l.closed {
		l.disk.loading = true
		l.calls.Go(l.loadSpool)
	}
}

// loadSpool reads spooled records back for as long as the dispatcher wants any.
func (l *lane) loadSpool() {
	reader := l.disk.journal.NewReader()
	defer reader.Close()
	for span, wanted := l.nextToLoad(); wanted; span, wanted = l.nextToLoad() {
		run, err := reader.Read(span.Seq, span.Count)
		l.mu.Lock()
		progressed := true
		switch {
		case l.closed:
		case errors.Is(err, journal.ErrMissing):
			l.dispatcher.Damaged(min(run.Count, span.Count))
		default:
			progressed = err == nil && l.dispatcher.Load(run)
		}
		l.mu.Unlock()
		if err != nil {
			l.log.failures.Warn().Err(err).Msg("spooled records could not be read")
		}
		if !progressed && (err != nil || !l.budget.Reclaim()) {
			l.wake()
			waitFor(l.ctx.Done(), 100*time.Millisecond)
		}
	}
}

func (l *lane) nextToLoad() (span ratecontrol.Span, wanted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, wanted = l.dispatcher.WantsLoaded(); !wanted {
		l.pump(l.clock.now()) // only now, so that calls are full; it may make room for more
	}
	span, wanted = l.dispatcher.WantsLoaded()
	l.disk.loading = wanted && !l.closed
	return span, l.disk.loading
}
