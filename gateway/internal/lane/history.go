package lane

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	historyInterval = time.Second
	// Over crowdedShare of the memory cap, history that no window needs goes until roomyShare is reached.
	crowdedShare, roomyShare = 0.8, 0.7
)

// history is the part of a lane that decides when records leave its window zone.
type history struct {
	span    time.Duration
	recheck chan struct{}

	// Under the lane's lock:
	widest  time.Duration
	pinned  bool // giving records up would free nothing
	evicted uint64
}

func (l *Lane) openHistory() {
	l.history = &history{span: l.config.History, widest: l.config.History, recheck: make(chan struct{}, 1)}
}

// WithHistory runs use while no call of a serial lane is between Process and its confirmation,
// so the history ends with the last record that the processor has seen. It is nil if the lane
// keeps none. Weights are in the runs, not in the records. The processor must not call it.
func (l *Lane) WithHistory(use func(history *ringbuf.Batch)) {
	l.takeTurn()
	defer l.endTurn()
	h := l.history
	if h == nil {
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

// tendHistory trims a lane's history by age and for room, until the lane closes.
func (l *Lane) tendHistory() {
	ticker := time.NewTicker(historyInterval)
	defer ticker.Stop()
	h := l.history
	for {
		var widest time.Duration
		if l.traits.windowed != nil {
			widest = l.traits.windowed.WidestWindow()
		}
		var excessBytes int
		if used, limit := float64(l.config.Budget.UsedBytes()), float64(l.config.Budget.Pool.LimitBytes()); used > crowdedShare*limit {
			excessBytes = int(used - roomyShare*limit)
		}
		l.trimHistory(widest, excessBytes)
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		case <-h.recheck:
		}
	}
}

func (l *Lane) trimHistory(widest time.Duration, excessBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, now := l.history, l.clock.Now()
	h.widest = widest
	if !l.closed && !h.pinned {
		l.dispatcher.TrimHistory(now-h.span, math.MaxInt)
		l.evict(now-widest, excessBytes)
	}
}

// evict gives up history from before cutoff ahead of its time. The lane's lock is held.
func (l *Lane) evict(cutoff time.Duration, wantedBytes int) bool {
	records := l.dispatcher.TrimHistory(cutoff, wantedBytes)
	l.history.evicted += uint64(records)
	return records > 0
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
	if float64(pool.AvailableBytes()) < (1-crowdedShare)*float64(pool.LimitBytes()) {
		l.history.askForRecheck()
	}
}
