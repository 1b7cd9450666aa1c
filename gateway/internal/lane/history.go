package lane

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	historyInterval = time.Second
	// Over crowdedShare of the memory cap, history that no window needs goes until roomyShare is reached.
	crowdedShare, roomyShare = 0.8, 0.7
	// archivePatience is how long shutdown waits for an archive that takes nothing.
	archivePatience = 2 * time.Second
	// The archive's queue has this part of the memory, up to a size that rides out a slow disk.
	archivePart, mostArchiveQueueBytes = 8, 16 << 20
)

// history is the part of a lane that decides when records leave its window zone.
type history struct {
	span    time.Duration
	archive *Outlet // nil without one
	recheck chan struct{}

	// Under the lane's lock:
	widest  time.Duration
	pinned  bool // giving records up would free nothing
	evicted uint64
}

func (l *Lane) openHistory() {
	c := &l.config
	l.history = &history{span: c.History, widest: c.History, recheck: make(chan struct{}, 1)}
	if c.Archive != nil {
		queueBytes := max(min(c.Budget.Pool.LimitBytes()/archivePart, mostArchiveQueueBytes), 2*c.MaxRecordBytes)
		l.history.archive = OpenOutlet(c.Name+" --archive", c.Archive, queueBytes, *c)
	}
}

// WithHistory runs use while no call of a serial lane is between Process and its confirmation,
// so the history ends with the last record that the processor has seen. It is nil if the lane
// keeps none. Weights are in the runs, not in the records. The processor must not call it.
func (l *Lane) WithHistory(use func(history *ringbuf.Batch)) {
	l.takeTurn()
	defer l.endTurn()
	h := l.history
	if h == nil || h.span == 0 {
		use(nil)
		return
	}
	var window ringbuf.Batch
	l.mu.Lock()
	l.dispatcher.PinWindow(&window)
	h.pinned = true
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.dispatcher.Unpin(&window)
		h.pinned, h.widest = false, h.span // use may have added a window
		h.askForRecheck()
	}()
	use(&window)
}

func (h *history) askForRecheck() {
	select {
	case h.recheck <- struct{}{}:
	default:
	}
}

// tendHistory trims a lane's history by age and for room, as fast as the archive takes it, until the lane closes.
func (l *Lane) tendHistory() {
	ticker := time.NewTicker(historyInterval)
	defer ticker.Stop()
	h := l.history
	var progress <-chan struct{} // set while the archive holds trimming up
	for {
		var widest time.Duration
		if l.traits.windowed != nil {
			widest = l.traits.windowed.WidestWindow()
		}
		var excessBytes int
		if used, limit := float64(l.config.Budget.UsedBytes()), float64(l.config.Budget.Pool.LimitBytes()); used > crowdedShare*limit {
			excessBytes = int(used - roomyShare*limit)
		}
		progress = nil
		if !l.trimHistory(widest, excessBytes) {
			progress = h.archive.progress
		}
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		case <-h.recheck:
		case <-progress:
		}
	}
}

// trimHistory reports false if it had to wait for the archive.
func (l *Lane) trimHistory(widest time.Duration, excessBytes int) (finished bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, now := l.history, l.clock.Now()
	h.widest = widest
	if l.closed || h.pinned {
		return true
	}
	finished = l.handOver(now-h.span, math.MaxInt, nil)
	return l.handOver(now-widest, excessBytes, &h.evicted) && finished
}

// handOver trims no more than the archive's queue takes, and reports whether that was all. The lane's lock is held.
func (l *Lane) handOver(cutoff time.Duration, wantedBytes int, count *uint64) (finished bool) {
	finished = true
	l.dispatcher.TrimHistory(cutoff, wantedBytes, func(run ringbuf.Run) int {
		records := run.Count
		if archive := l.history.archive; archive != nil {
			records = archive.offer(run, nil)
		}
		finished = records == run.Count
		if count != nil {
			*count += uint64(records)
		}
		return records
	})
	return finished
}

// evict gives up history from before cutoff at once, even if the archive has to drop it. The lane's lock is held.
func (l *Lane) evict(cutoff time.Duration, wantedBytes int) bool {
	h := l.history
	return l.dispatcher.TrimHistory(cutoff, wantedBytes, func(run ringbuf.Run) int {
		h.evicted += uint64(run.Count)
		if h.archive != nil {
			h.archive.keep(run)
		}
		return run.Count
	})
}

// yieldHistory gives up a piece of the history, but not of what the widest window needs unless told to. The lane's lock is held.
func (l *Lane) yieldHistory(evenNeeded bool) bool {
	if l.history == nil || l.history.pinned {
		return false
	}
	if evenNeeded {
		return l.evict(ratecontrol.Never, ringbuf.SegmentBytes)
	}
	return l.evict(l.clock.Now()-l.history.widest, ringbuf.SegmentBytes)
}

// noteHistoryGrowth starts trimming early, since a fast stream fills the last of the cap within a tick.
func (l *Lane) noteHistoryGrowth() {
	pool := l.config.Budget.Pool
	if l.history.span == 0 && l.dispatcher.HistoryBytes() >= 4*ringbuf.SegmentBytes ||
		float64(pool.AvailableBytes()) < (1-crowdedShare)*float64(pool.LimitBytes()) {
		l.history.askForRecheck()
	}
}

// flushHistory moves the history of a closed lane to the archive's queue, for as long as the archive takes any.
func (l *Lane) flushHistory() {
	for archive := l.history.archive; archive != nil; {
		written := archive.Counts().Written
		l.mu.Lock()
		finished := l.handOver(ratecontrol.Never, math.MaxInt, nil)
		l.mu.Unlock()
		if finished {
			return
		}
		if !clock.WaitFor(archive.progress, archivePatience) && archive.Counts().Written == written {
			l.mu.Lock()
			l.evict(ratecontrol.Never, math.MaxInt)
			l.mu.Unlock()
			return
		}
	}
}
