package stream

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/internal/tap"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Arrival times are this coarse, so that records which come within a moment share one entry in a ring.
const coarsestGrain, grainsPerDeadline = time.Millisecond, 1024

// Journal is where a stream keeps its records.
type Journal interface {
	lane.Disk
	// Append queues one request. It calls done, in order, once that is on disk or cannot be. An error that will not pass wraps [ErrTooLarge].
	Append(runs []ringbuf.Run, done func(firstSeq uint64, err error))
}

// Config sets up a stream.
type Config struct {
	Name                string
	NextSeq             uint64 // it has the stream's number in it
	TimeField, TimeUnit string
	Journal             Journal // nil without a data folder
	Room                Room
	Clock               clock.Clock
}

// Stream is the way from intake to the lanes.
type Stream struct {
	// Passing gets each record that is committed, and Shed each that a lane sheds.
	Passing, Shed tap.Point

	config            Config
	watched           lane.Watchlist
	senders           senders
	invalid, rejected atomic.Uint64

	signsMu sync.Mutex
	signs   diagnosis.StreamSigns

	appendMu sync.Mutex // gives the journal requests in the order of their arrival times

	mu                 sync.Mutex // the commit lock
	inputs             []*lane.Input
	router             *screen.Router
	nextSeq, received  uint64
	appended, answered uint64 // requests, by the journal
	grain, lastArrival time.Duration
	refusals           refusals
	started, sealed    bool
}

// New returns a stream that no lane reads yet.
func New(config Config) *Stream {
	return &Stream{
		config: config, nextSeq: config.NextSeq, grain: coarsestGrain, router: screen.NewRouter(config.TimeUnit),
		senders: senders{stream: config.Name, now: config.Clock.Now, names: map[uint64]string{}, waitingAt: map[uint64]time.Duration{}},
	}
}

// TimeUnit is that of numbers which are dates.
func (s *Stream) TimeUnit() string { return s.config.TimeUnit }

// Name is what users call the stream.
func (s *Stream) Name() string { return s.config.Name }

// Attach gives a lane all that is committed from now on. It fails once the stream is sealed.
func (s *Stream) Attach(l *lane.Lane) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sealed {
		return ErrClosed
	}
	in := l.Connect(lane.Upstream{
		Name: s.config.Name, Feed: &s.watched, Router: s.router, Senders: &s.senders, ShedTap: &s.Shed,
		Disk: s.config.Journal, NextSeq: s.nextSeq, TimeField: s.config.TimeField, TimeUnit: s.config.TimeUnit,
	})
	s.inputs = append(s.inputs, in)
	s.setGrain()
	if s.started {
		s.tellTime(in)
	}
	return nil
}

// Start follows recovery, during which time must not move on.
func (s *Stream) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
	s.senders.start()
	for _, in := range s.inputs {
		s.tellTime(in)
	}
}

func (s *Stream) tellTime(in *lane.Input) {
	in.FollowTime(func() (time.Duration, bool) {
		s.mu.Lock() // no record is on its way in with an earlier time
		defer s.mu.Unlock()
		return s.arrivalTime(), in.Pending() == 0 && s.answered == s.appended
	})
}

func (s *Stream) arrivalTime() time.Duration {
	s.lastArrival = max(s.lastArrival, s.config.Clock.Now().Truncate(s.grain))
	return s.lastArrival
}

func (s *Stream) setGrain() { s.grain = min(coarsestGrain, s.shortestDeadline()/grainsPerDeadline) }

func (s *Stream) shortestDeadline() time.Duration {
	shortest := ratecontrol.Never
	for _, in := range s.inputs {
		shortest = min(shortest, in.Deadline())
	}
	return shortest
}

// ShortestDeadline is the least T among the stream's lanes.
func (s *Stream) ShortestDeadline() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shortestDeadline()
}

// Seal ends commits, and returns once the lanes have all that was accepted.
func (s *Stream) Seal() {
	s.mu.Lock()
	s.sealed = true
	s.mu.Unlock()
	s.AwaitAppends()
}

// CountInvalid counts pieces of input that were no record, and keeps why the last was none.
func (s *Stream) CountInvalid(pieces int, cause error) {
	s.invalid.Add(uint64(pieces))
	s.signsMu.Lock()
	defer s.signsMu.Unlock()
	s.signs.Invalid.Add(pieces, cause.Error())
}

// countUnstored counts records that had to be turned away, or made to wait, for the journal.
func (s *Stream) countUnstored(runs []ringbuf.Run, cause error) {
	batch := ringbuf.Batch{Runs: runs}
	s.signsMu.Lock()
	defer s.signsMu.Unlock()
	s.signs.Unstored.Add(batch.Len(), cause.Error())
	s.signs.UnstoredBytes += batch.Bytes()
}

// TakeSigns returns what has happened since its last call.
func (s *Stream) TakeSigns() (signs diagnosis.StreamSigns) {
	s.signsMu.Lock()
	defer s.signsMu.Unlock()
	signs, s.signs = s.signs, signs
	return signs
}

// CountRejected counts records whose sender was told to send them again.
func (s *Stream) CountRejected(records int) { s.rejected.Add(uint64(records)) }

// Standing is a stream between two commits.
type Standing struct {
	NextSeq                     uint64
	Received, Invalid, Rejected uint64
}

// Resume carries on from an earlier run, before the first commit.
func (s *Stream) Resume(from Standing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextSeq, s.received = from.NextSeq, from.Received
	s.invalid.Store(from.Invalid)
	s.rejected.Store(from.Rejected)
	for _, in := range s.inputs {
		in.SkipTo(from.NextSeq)
	}
}

// Hold runs use while none of the streams commits. All callers list them in one order.
func Hold(streams []*Stream, use func([]Standing)) {
	standings := make([]Standing, len(streams))
	for i, s := range streams {
		s.mu.Lock()
		defer s.mu.Unlock()
		standings[i] = Standing{s.nextSeq, s.received, s.invalid.Load(), s.rejected.Load()}
	}
	use(standings)
}

// Standing reads the stream's counts.
func (s *Stream) Standing() (at Standing) {
	Hold([]*Stream{s}, func(standings []Standing) { at = standings[0] })
	return at
}

// Retune follows a change of a lane's deadline.
func (s *Stream) Retune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setGrain()
}

// Lanes are those that read the stream now.
func (s *Stream) Lanes() (lanes []*lane.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.inputs {
		lanes = append(lanes, in.Lane)
	}
	return lanes
}
