package lane

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// Config sets up a lane. It has no defaults.
type Config struct {
	Name              string
	Label             string          // for people; it may be empty
	Number            int             // its place among the sinks, from 1; an address may hold secrets, so the log gives this
	ID                string          // what its stored state belongs to; its name if empty
	Processor, ShedTo sinks.Processor // the last may be nil
	RefusedTo, LateTo *Outlet         // may be nil, or shared; the caller closes them
	Denied            func()          // may be nil
	// Results, if set, commits what the job has given for a batch.
	Results func(ctx context.Context, batch *ringbuf.Batch, results []Result) error
	Tuning
	Where, Select string // SQL
	TimeUnit      string // of numbers that Select uses as dates

	Policy                     ratecontrol.Policy
	MaxInFlight, MaxBatchBytes int
	Gather, History            time.Duration
	Rejects, Spools, DryRun    bool // with neither of the first two, it sheds
	NoSplit                    bool
	SinkTimeout                time.Duration
	RingWindow, RingStep       int
	MaxRecordBytes             int
	ShareBytes                 int // of the budget; it bounds what cannot give way, such as calls in flight

	Budget *memory.Budget
	Clock  clock.Clock
	Log    zerolog.Logger

	isOutlet bool
}

// Tuning is the settings that can change while a lane runs.
type Tuning struct {
	Deadline, MaxAge time.Duration
	Priorities       []string
	FairBy           string
	MaxKeys          int
	Samples          bool
}

// Parts of a lane's share of the memory.
const flightPart, windowPart, shedToPart, spoolPart = 8, 4, 8, 16

func (l *Lane) dispatcherConfig() ratecontrol.Config {
	c, stateful := &l.config, l.traits.stateful != nil
	calls := c.MaxInFlight
	if !l.traits.remote || l.traits.windowReader != nil || c.History > 0 {
		calls = 1
	}
	return ratecontrol.Config{
		Deadline: c.Deadline, Policy: c.Policy, Gather: c.Gather, Remote: l.traits.remote, Seed: rand.Uint64(),
		MaxInFlight: calls, MaxInFlightBytes: c.ShareBytes / flightPart, MaxBatchRecords: l.traits.maxBatchRecords, MaxBatchBytes: c.MaxBatchBytes,
		Window: ringbuf.WindowLimit{Records: c.RingWindow, Bytes: c.ShareBytes / windowPart}, History: c.History > 0,
		// State depends on the order of records, so such a lane falls behind instead of letting fresh ones overtake.
		Spool: c.Spools, SpoolFirst: stateful || calls == 1 && !c.Spools, KeepLate: c.Rejects || c.Spools && stateful, DryRun: c.DryRun,
		NoSplit:   c.NoSplit || stateful, // it may have taken in a part of the batch
		SetsAside: c.setsAside(), Refused: l.refused, Settled: l.settled, Reweighted: l.reweighted, Outlives: l.outlives,
	}
}

// Retune applies new settings.
func (l *Lane) Retune(tuning Tuning) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tuning = tuning
	for _, in := range l.inputs {
		in.retune(tuning)
	}
	l.dispatcher.SetRules(ratecontrol.Rules{Ranked: len(tuning.Priorities) > 0 || l.traits.screener != nil, Fair: tuning.FairBy != "", Sample: tuning.Samples, MaxKeys: tuning.MaxKeys})
	l.deadline.Store(int64(tuning.Deadline))
	now := l.clock.Now()
	l.dispatcher.SetDeadline(now, tuning.Deadline)
	l.pump(now)
}
