package lane

import (
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Feed is where an input's records come from. It is called with the lane's lock held.
type Feed interface {
	// Settled hears of every outcome.
	Settled(run ringbuf.Run, outcome ratecontrol.Outcome)
	// Redelivers reports whether records that are pending at shutdown will come again, so that they are not shed.
	Redelivers(run ringbuf.Run) bool
}

// Upstream describes the stream behind an input.
type Upstream struct {
	Feed                Feed
	Disk                Disk // nil without a data folder
	NextSeq             uint64
	TimeField, TimeUnit string
}

// Input is a lane's end of one stream. Its methods must not overlap.
type Input struct {
	*Lane
	feed    Feed
	disk    Disk
	times   screen.Rules // its TimeField and TimeUnit
	screen  atomic.Pointer[screen.Screen]
	nextSeq uint64 // under the lane's lock
}

// Connect adds an input.
func (l *Lane) Connect(from Upstream) *Input {
	in := &Input{Lane: l, feed: from.Feed, disk: from.Disk, nextSeq: from.NextSeq}
	in.times = screen.Rules{TimeField: from.TimeField, TimeUnit: from.TimeUnit}
	l.mu.Lock()
	defer l.mu.Unlock()
	in.retune(l.tuning)
	l.inputs = append(l.inputs, in)
	return in
}

func (l *Lane) inputOf(uint64) *Input { return l.inputs[0] }

func (in *Input) retune(t Tuning) {
	rules := in.times
	rules.MaxAge, rules.Priorities, rules.FairBy = t.MaxAge, t.Priorities, t.FairBy
	fresh, _ := screen.New(rules) // they have been validated
	in.screen.Store(fresh)
}

// Deliver hands the lane a run that has its sequence number and arrival time. What no memory can be found for is shed.
func (in *Input) Deliver(run ringbuf.Run) {
	rules := in.screen.Load()
	for pieces := in.offer(rules.Split(run)); len(pieces) > 0; pieces = in.offer(pieces) {
		if !in.config.Budget.Reclaim() {
			in.Drop(pieces[0].Run, ratecontrol.ShedMemory)
			pieces = pieces[1:]
		}
	}
	if err := rules.Unmatched(); err != nil {
		in.log.log.Warn().Err(err).Msg("a shedding rule has no effect")
	}
	if rules.Cause != nil {
		in.log.undated.Warn().Err(rules.Cause).Uint64("records", rules.Undated).Msg("--max-age lets records pass whose --time field cannot be read")
		rules.Cause = nil
	}
}

// Offer is Deliver for records that can wait. It sheds none for memory, and says how many it took.
func (in *Input) Offer(run ringbuf.Run) (records int) {
	for pieces := in.offer(in.screen.Load().Split(run)); len(pieces) > 0; pieces = in.offer(pieces) {
		if !in.config.Budget.Reclaim() {
			return int(pieces[0].Seq - run.Seq)
		}
	}
	return run.Count
}

// offer returns the pieces that there was no memory for.
func (in *Input) offer(pieces []screen.Piece) (rest []screen.Piece) {
	in.mu.Lock()
	defer in.mu.Unlock()
	now, d := in.clock.Now(), in.dispatcher
	for ; len(pieces) > 0; pieces = pieces[1:] {
		piece := &pieces[0]
		if in.tuning.FairBy != "" {
			in.keys.Receive(piece)
		}
		d.SetNextSeq(piece.Seq)
		if piece.Stale {
			d.Drop(now, piece.Run, ratecontrol.ShedStale)
			piece.Count = 0
		} else {
			piece.Run = d.Offer(now, piece.Run)
		}
		if in.nextSeq = d.NextSeq(); piece.Count > 0 {
			break
		}
	}
	in.pump(now)
	return pieces
}

// Drop receives a run and sheds it at once.
func (in *Input) Drop(run ringbuf.Run, reason ratecontrol.Outcome) {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := in.clock.Now()
	in.dispatcher.SetNextSeq(run.Seq)
	in.dispatcher.Drop(now, run, reason)
	in.nextSeq = in.dispatcher.NextSeq()
	in.pump(now)
}

// Rejects reports whether the lane would rather refuse records than shed them.
func (l *Lane) Rejects() bool { return l.config.Rejects }

// Admits judges a request of so many records by its first run. heldBytes is 0 for an idle lane.
func (in *Input) Admits(first ringbuf.Run, records int) (ok bool, wait time.Duration, heldBytes int) {
	rules := in.screen.Load()
	pieces := rules.Split(first)
	in.mu.Lock()
	defer in.mu.Unlock()
	standing := 1.0
	if ranks := len(rules.Priorities); ranks > 0 {
		var rank uint8
		for i := range pieces {
			rank = max(rank, pieces[i].Class.Rank)
		}
		standing = ratecontrol.LeastStanding + (1-ratecontrol.LeastStanding)*float64(rank)/float64(ranks)
	}
	if rules.FairBy != "" && in.keys.IsLarge(pieces[0].Class.Key) {
		standing = ratecontrol.LeastStanding
	}
	ok, wait = in.dispatcher.Admits(in.clock.Now(), records, standing)
	if in.dispatcher.Ledger().Pending > 0 {
		heldBytes = in.dispatcher.HeldBytes() - in.dispatcher.SpareBytes()
	}
	return ok, wait, heldBytes
}
