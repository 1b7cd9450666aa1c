package lane

import (
	"sync/atomic"

	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/internal/tap"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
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
	Name                string
	Feed                Feed
	Router              *screen.Router // needed by a lane with a condition
	Senders             sinks.Senders  // needed by a lane with a watermark
	ShedTap             *tap.Point     // may be nil
	Disk                Disk           // nil without a data folder
	NextSeq             uint64
	TimeField, TimeUnit string
}

// Input is a lane's end of one stream. Its methods must not overlap.
type Input struct {
	*Lane
	route    *screen.Route // nil without a condition
	feed     Feed
	disk     Disk
	shedTap  *tap.Point
	name     string       // of the stream
	fixed    screen.Rules // the part that no tuning changes
	screen   atomic.Pointer[screen.Screen]
	sifted   []screen.Piece
	nextSeq  uint64 // under the lane's lock
	firstSeq uint64 // of this run of the gateway
}

// Connect adds an input.
func (l *Lane) Connect(from Upstream) *Input {
	in := &Input{Lane: l, name: from.Name, feed: from.Feed, disk: from.Disk, shedTap: from.ShedTap, nextSeq: from.NextSeq}
	in.fixed = screen.Rules{TimeField: from.TimeField, TimeUnit: from.TimeUnit}
	if l.config.Where != "" {
		in.route, _ = from.Router.Add(l.config.Where) // it has been validated
	}
	if l.traits.watermarked != nil {
		l.traits.watermarked.Follow(from.Senders, l.noteLate)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	in.retune(l.tuning)
	l.inputs = append(l.inputs, in)
	return in
}

// inputOf is nil for a record of a stream that the lane does not read. The lane's lock is held.
func (l *Lane) inputOf(seq uint64) *Input {
	for _, in := range l.inputs {
		if ringbuf.StreamOf(in.nextSeq) == ringbuf.StreamOf(seq) {
			return in
		}
	}
	return nil
}

func (in *Input) retune(t Tuning) {
	rules := in.fixed
	rules.MaxAge, rules.Priorities, rules.FairBy = t.MaxAge, t.Priorities, t.FairBy
	fresh, _ := screen.New(rules) // they have been validated
	in.screen.Store(fresh)
}

// Deliver hands the lane a run that has its sequence number and arrival time, and that the router has just judged.
// What no memory can be found for is shed.
func (in *Input) Deliver(run ringbuf.Run) {
	rules := in.screen.Load()
	for pieces := in.offer(in.sift(rules, in.split(rules, run))); len(pieces) > 0; pieces = in.offer(pieces) {
		if !in.config.Budget.Reclaim() {
			in.Drop(pieces[0].Run, ratecontrol.ShedMemory)
			pieces = pieces[1:]
		}
	}
	if err := rules.Unmatched(); err != nil {
		in.log.log.Warn().Err(err).Msg("a shedding rule has no effect")
	}
	if in.route != nil {
		if err := in.route.Unmatched(); err != nil {
			in.log.log.Warn().Err(err).Msg("the sink's condition names a field that no record has had")
		}
	}
	if rules.Cause != nil {
		in.log.undated.Warn().Err(rules.Cause).Uint64("records", rules.Undated).Msg("--max-age lets records pass whose --time field cannot be read")
		rules.Cause = nil
	}
}

func (in *Input) split(rules *screen.Screen, run ringbuf.Run) []screen.Piece {
	if in.route == nil {
		return rules.Split(run)
	}
	return rules.Refine(in.route.Pieces())
}

// sift lets the processor rule out records before they queue. Not with a journal: recovery
// repeats records in the order in which they were settled, and these would come before their time.
func (in *Input) sift(rules *screen.Screen, pieces []screen.Piece) []screen.Piece {
	if in.traits.screener == nil || in.disk != nil {
		return pieces
	}
	in.sifted = in.sifted[:0]
	for _, piece := range pieces {
		if piece.Filtered || piece.Stale {
			in.sifted = append(in.sifted, piece)
			continue
		}
		in.traits.screener.Screen(piece.Run, func(part ringbuf.Run, beaten bool) {
			if len(rules.Priorities) > 0 {
				part.Class = piece.Class
			}
			piece.Run, piece.Beaten = part, beaten
			in.sifted = append(in.sifted, piece)
		})
	}
	return in.sifted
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
	var records, bytes int // that are load on the job
	for ; len(pieces) > 0; pieces = pieces[1:] {
		piece := &pieces[0]
		if piece.Filtered {
			in.filtered, in.nextSeq = in.filtered+uint64(piece.Count), piece.Seq+uint64(piece.Count)
			in.feed.Settled(piece.Run, ratecontrol.Processed) // the lane has done all that it will
			continue
		}
		if in.tuning.FairBy != "" {
			in.keys.Receive(piece)
		}
		d.SetNextSeq(piece.Seq)
		switch {
		case piece.Stale:
			in.signs.Stalest = max(in.signs.Stalest, in.screen.Load().Stalest)
			d.Drop(now, piece.Run, ratecontrol.ShedStale)
			piece.Count = 0
		case piece.Beaten:
			d.Drop(now, piece.Run, ratecontrol.Processed)
			piece.Count = 0
		default:
			records, bytes = records+piece.Count, bytes+len(piece.Lines)
			piece.Run = d.Offer(now, piece.Run)
		}
		in.nextSeq = d.NextSeq()
		if piece.Count > 0 {
			records, bytes = records-piece.Count, bytes-len(piece.Lines)
			break
		}
	}
	in.noteLoad(now, records, bytes)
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
	in.noteLoad(now, run.Count, len(run.Lines))
	in.nextSeq = in.dispatcher.NextSeq()
	in.pump(now)
}
