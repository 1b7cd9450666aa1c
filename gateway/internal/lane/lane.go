package lane

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Lane gives a dispatcher what it lacks: a lock, a clock, a timer and goroutines for its calls.
type Lane struct {
	unclaimed sync.Once
	config    Config
	traits    traits
	clock     clock.Clock
	deadline  atomic.Int64
	spoolFull atomic.Bool
	shedTo    *Outlet // nil without one
	rewriters sync.Pool
	late      lateRecords
	history   *history      // nil without history
	turn      chan struct{} // of a serial lane: full from a call's start to its confirmation
	ctx       context.Context
	cancel    context.CancelFunc
	calls     sync.WaitGroup

	mu         sync.Mutex
	inputs     []*Input
	quiet      []func() (now time.Duration, ok bool) // by input
	tuning     Tuning
	dispatcher *ratecontrol.Dispatcher
	timer      *time.Timer
	wakeAt     time.Duration
	filtered   uint64
	notes      saved.Notes
	loading    bool // the spool
	ages       stats.Ages
	oldest     oldestAge
	keys       screen.Keys
	log        laneLog
	refusals   []refusal
	lastError  *stats.Error
	wasBusy    bool // the job, at the last call
	retries    uint64
	signs      diagnosis.LaneSigns
	drained    chan struct{} // set while Drain waits
	closed     bool
}

// New returns a lane with no input yet, and makes it a holder of the budget.
func New(config Config) *Lane {
	l := &Lane{
		config: config, traits: traitsOf(config.Processor), clock: config.Clock, wakeAt: ratecontrol.Never,
		notes: saved.Notes{Lane: cmp.Or(config.ID, config.Name)}, log: newLaneLog(&config),
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.rewriters.New = func() any { return newRewriter(config.Select, config.TimeUnit) }
	l.timer = time.AfterFunc(ratecontrol.Never, l.wake)
	control := l.dispatcherConfig()
	if control.MaxInFlight == 1 {
		l.turn = make(chan struct{}, 1)
	}
	l.dispatcher = ratecontrol.NewDispatcher(control, config.Budget.Pool, l.clock.Now())
	l.Retune(config.Tuning)
	if config.ShedTo != nil {
		l.shedTo = OpenOutlet(config.Name+" --shed-to", config.ShedTo, config.ShareBytes/shedToPart, config)
	}
	if config.History > 0 {
		l.openHistory()
	}
	config.Budget.Add(l)
	return l
}

// Start follows recovery. It begins to deliver what was pending, and to trim the history.
func (l *Lane) Start() {
	if l.history != nil {
		l.calls.Go(l.tendHistory)
	}
	l.wake()
}

// Name is what statistics call the lane.
func (l *Lane) Name() string { return l.config.Name }

// Label is what people call it. It may be empty.
func (l *Lane) Label() string { return l.config.Label }

// ID is what the data folder calls it.
func (l *Lane) ID() string { return l.notes.Lane }

// Deadline is T.
func (l *Lane) Deadline() time.Duration { return time.Duration(l.deadline.Load()) }

// Pending is the number of records that are not settled.
func (l *Lane) Pending() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dispatcher.Ledger().Pending
}

// Trouble says why the lane delivers nothing, or is empty.
func (l *Lane) Trouble() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dispatcher.WaitsForCaller() {
		return "its --refused-to takes no more"
	}
	if health := l.dispatcher.Health(); health != ratecontrol.Healthy {
		return "its job is " + string(health)
	}
	return ""
}

func (l *Lane) settled(run ringbuf.Run, outcome ratecontrol.Outcome, now time.Duration) {
	in := l.inputOf(run.Seq)
	in.feed.Settled(run, outcome)
	if in.disk != nil {
		l.notes.Settle(run, outcome, now-run.Arrival > l.Deadline())
	}
	if l.tuning.FairBy != "" {
		l.keys.Settle(run, outcome == ratecontrol.Processed)
	}
	switch outcome {
	case ratecontrol.Processed:
		countAge(&l.ages, now-run.Arrival, run.Count)
		l.oldest.add(now, now-run.Arrival)
	case ratecontrol.ShedDamaged: // there are no bytes to pass on
	default:
		in.shedTap.Pass(run.Lines, run.Count)
		if l.shedTo != nil && run.Lines != nil && (outcome != ratecontrol.ShedRefused || l.config.RefusedTo == nil) {
			l.shedTo.keep(ringbuf.Run{Lines: run.Lines, Count: run.Count, Arrival: now})
		}
		l.traits.tellOfLoss(run, outcome)
	}
}

func (l *Lane) outlives(run ringbuf.Run) bool { return l.inputOf(run.Seq).feed.Redelivers(run) }

func (l *Lane) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeAt = ratecontrol.Never
	l.pump(l.clock.Now())
}

// pump follows every step of the dispatcher: it starts the calls that are due and sets the timer.
func (l *Lane) pump(now time.Duration) {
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
	l.tendDisk()
	l.noteHealth()
	if l.drained != nil && l.dispatcher.Ledger().Pending == 0 {
		close(l.drained)
		l.drained = nil
	}
}

// work makes a call, and goes on with the next while there is one, which saves waking another goroutine.
func (l *Lane) work(call *ratecontrol.Call) {
	for call != nil {
		l.takeTurn()
		began := l.clock.Now()
		call = l.complete(call, l.process(call), began)
		l.endTurn()
	}
}

func (l *Lane) takeTurn() {
	if l.turn != nil {
		l.turn <- struct{}{}
	}
}

func (l *Lane) endTurn() {
	if l.turn != nil {
		<-l.turn
	}
}

func (l *Lane) complete(call *ratecontrol.Call, result ratecontrol.Result, began time.Duration) (next *ratecontrol.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	now := l.clock.Now()
	if result.Reason != nil {
		l.noteFailure(result)
	} else {
		l.noteAnswer(now - began)
	}
	l.dispatcher.Complete(now, call, result)
	if l.history != nil {
		l.noteHistoryGrowth()
	}
	next = l.dispatcher.Next(now)
	l.pump(now)
	return next
}

// PinWindow lends out the window zone.
func (l *Lane) PinWindow() (window *ringbuf.Batch, unpin func()) {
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
