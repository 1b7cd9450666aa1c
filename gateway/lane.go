package gateway

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/keeper"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// lane gives a dispatcher what it lacks: a lock, a clock, a timer and goroutines for its calls.
type lane struct {
	name      string
	processor sinks.Processor
	deadline  atomic.Int64
	screen    *screen.Screen // under the gateway's commit lock
	config    Config
	clock     clock
	budget    *memory.Budget
	watched   *watchList
	keeper    *keeper.Keeper
	disk      *laneDisk     // nil without a data folder
	history   *history      // nil without history or archive
	turn      chan struct{} // of a serial lane: full from a call's start to its confirmation
	ctx       context.Context
	cancel    context.CancelFunc
	calls     sync.WaitGroup

	mu                  sync.Mutex
	dispatcher          *ratecontrol.Dispatcher
	timer               *time.Timer
	wakeAt              time.Duration
	ages                ageHistogram
	oldest              oldestAge
	keys                screen.Keys
	countsKeys, samples bool
	log                 laneLog
	drained             chan struct{} // set while close waits
	closed              bool
}

func (g *Gateway) newLane(spec Lane, config Config) *lane {
	budget, clock := g.budget, g.clock
	l := &lane{name: spec.Name, processor: spec.Processor, config: config, budget: budget, watched: &g.watched, clock: clock, wakeAt: ratecontrol.Never, log: newLaneLog(config.Log, spec.Name)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.timer = time.AfterFunc(ratecontrol.Never, l.wake)
	var maxBatchRecords int
	if limiter, ok := spec.Processor.(sinks.BatchLimiter); ok {
		maxBatchRecords = limiter.MaxBatchRecords()
	}
	shareBytes := config.MaxMemoryBytes / len(config.Lanes)
	calls := maxInFlight(spec.Processor, spec.MaxInFlight)
	if calls == 1 || spec.keepsHistory() {
		calls, l.turn = 1, make(chan struct{}, 1)
	}
	_, stateful := spec.Processor.(sinks.Stateful)
	spools := config.Overflow == OverflowSpool
	l.dispatcher = ratecontrol.NewDispatcher(ratecontrol.Config{
		// State depends on the order of records, so such a lane falls behind instead of letting fresh ones overtake.
		Spool: spools, SpoolFirst: stateful || calls == 1 && !spools, Reweighted: l.reweighted, Outlives: l.watched.holds,
		Deadline: spec.Deadline, Policy: spec.Policy, MaxBatchRecords: maxBatchRecords,
		MaxBatchBytes: spec.MaxBatchBytes, Gather: spec.Gather, Remote: isRemote(spec.Processor),
		MaxInFlight: calls, History: spec.keepsHistory(), MaxInFlightBytes: shareBytes / 8,
		Window:  ringbuf.WindowLimit{Records: config.RingWindow, Bytes: shareBytes / 4},
		Settled: l.settled, KeepLate: config.Overflow == OverflowReject || spools && stateful, DryRun: config.DryRun, Seed: rand.Uint64(),
	}, budget.Pool, clock.now())
	l.retune(spec, config)
	if spec.ShedTo != nil {
		l.keeper = l.startKeeper("--shed-to", spec.ShedTo, shareBytes/8)
	}
	if spec.keepsHistory() {
		l.openHistory(spec)
	}
	return l
}

func (l *lane) startKeeper(flag string, processor sinks.Processor, queueBytes int) *keeper.Keeper {
	if !l.budget.Reserve(queueBytes) {
		l.log.log.Warn().Msgf("the queue of %s does not fit in --max-memory, and comes on top of it", flag)
	}
	failures := web.Occasional(l.log.log)
	return keeper.Start(processor, queueBytes, func(err error) { failures.Warn().Err(err).Msgf("%s failed", flag) })
}

func (l *lane) currentDeadline() time.Duration { return time.Duration(l.deadline.Load()) }

func maxInFlight(processor sinks.Processor, limit int) int {
	_, readsWindow := processor.(sinks.WindowReader)
	if isRemote(processor) && !readsWindow {
		return limit
	}
	return 1
}

func isRemote(processor sinks.Processor) bool {
	concurrent, ok := processor.(sinks.Concurrent)
	return ok && concurrent.Concurrent()
}

func (l *lane) settled(run ringbuf.Run, outcome ratecontrol.Outcome, now time.Duration) {
	l.watched.settle(run)
	if l.disk != nil {
		l.disk.notes.Settle(run, outcome, now-run.Arrival > l.currentDeadline())
	}
	if l.countsKeys {
		l.keys.Settle(run, outcome == ratecontrol.Processed)
	}
	if outcome == ratecontrol.Processed {
		l.ages.add(now-run.Arrival, run.Count)
		l.oldest.add(now, now-run.Arrival)
		return
	}
	if outcome == ratecontrol.ShedDamaged { // there are no bytes to pass on
		return
	}
	if l.log.lastReason = outcome; l.keeper != nil {
		l.keeper.Keep(run)
	}
	if listener, ok := l.processor.(sinks.LossListener); ok {
		listener.Missed(run)
	}
}

// offer returns the pieces that there was no memory for.
func (l *lane) offer(pieces []screen.Piece) (rest []screen.Piece) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.now()
	for ; len(pieces) > 0; pieces = pieces[1:] {
		piece := &pieces[0]
		if l.countsKeys {
			l.keys.Receive(piece, l.dispatcher.NextSeq())
		}
		if piece.Stale {
			l.dispatcher.Drop(now, piece.Run, ratecontrol.ShedStale)
		} else if piece.Run = l.dispatcher.Offer(now, piece.Run); piece.Count > 0 {
			break
		}
	}
	l.pump(now)
	return pieces
}

func (l *lane) drop(run ringbuf.Run, reason ratecontrol.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.now()
	l.dispatcher.Drop(now, run, reason)
	l.pump(now)
}

func (l *lane) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeAt = ratecontrol.Never
	l.pump(l.clock.now())
}

// pump follows every step of the dispatcher: it starts the calls that are due and sets the timer.
func (l *lane) pump(now time.Duration) {
	if l.closed {
		return
	}
	for call := l.dispatcher.Next(now); call != nil; call = l.dispatcher.Next(now) {
		l.calls.Go(func() { l.work(call) })
	}
	if wake := l.dispatcher.Wake(); wake < l.wakeAt {
		l.wakeAt = wake
		l.timer.Reset(wake - now)
	}
	if l.disk != nil {
		l.tendDisk()
	}
	l.log.noteChanges(l.dispatcher, l.currentDeadline())
	if l.drained != nil && l.dispatcher.Ledger().Pending == 0 {
		close(l.drained)
		l.drained = nil
	}
}

// work makes a call, and goes on with the next while there is one, which saves waking another goroutine.
func (l *lane) work(call *ratecontrol.Call) {
	for call != nil {
		l.takeTurn()
		result, err := l.process(call)
		call = l.complete(call, result, err)
		l.endTurn()
	}
}

func (l *lane) takeTurn() {
	if l.turn != nil {
		l.turn <- struct{}{}
	}
}

func (l *lane) endTurn() {
	if l.turn != nil {
		<-l.turn
	}
}

func (l *lane) complete(call *ratecontrol.Call, result ratecontrol.Result, err error) (next *ratecontrol.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	now := l.clock.now()
	l.log.noteResult(call, result, err)
	l.dispatcher.Complete(now, call, result)
	if l.history != nil {
		l.noteHistoryGrowth()
	}
	next = l.dispatcher.Next(now)
	l.pump(now)
	return next
}

func (l *lane) pinWindow() (window *ringbuf.Batch, unpin func()) {
	window = new(ringbuf.Batch)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dispatcher.PinWindow(window)
	return window, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.dispatcher.Unpin(window)
	}
}

// HeldBytes is the memory of the lane's ring.
func (l *lane) HeldBytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.HeldBytes()
}

// ReleaseSpare gives back free segments, or else history that no window needs.
func (l *lane) ReleaseSpare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.ReleaseSpare() || l.yieldHistory(false)
}

// Relieve gives back memory at the cost of the window zone or the oldest records.
func (l *lane) Relieve() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.now()
	relieved := l.yieldHistory(true) || l.dispatcher.Relieve(now)
	l.pump(now)
	return relieved
}
