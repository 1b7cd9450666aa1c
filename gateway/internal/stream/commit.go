package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/ringbuf"
)

// A commit that may succeed later is tried again after pauses in this range.
const firstPause, longestPause = 200 * time.Microsecond, 20 * time.Millisecond

var (
	// ErrClosed is the error for a commit to a sealed stream.
	ErrClosed = errors.New("the gateway is shutting down")
	// ErrUnread is wrapped by the error for a commit to a stream that no lane reads.
	ErrUnread = errors.New("nothing reads the stream")
	// ErrTooLarge is wrapped by the error for input that can never be taken.
	ErrTooLarge = errors.New("the request is too large")
)

// Unstored is the error for a commit that the journal could not take for now.
type Unstored struct{ error }

// Unwrap gives the journal's error.
func (u Unstored) Unwrap() error { return u.error }

// Commitment is records on their way into the lanes.
type Commitment struct {
	Runs        []ringbuf.Run
	Since       []time.Time        // if set, when the deadline of each run began, if that was before now
	NeverReject bool               // their sender can no longer be told
	Done        func(*ringbuf.Run) // if set, is told as soon as a run's bytes are no longer needed
	Settled     func()             // if set, is told when the journal has the records or, without one, when every lane has settled them

	counted bool // as unstored, at an earlier try
}

// Commit is the second phase of admission: every lane receives all the runs, or none does.
func (s *Stream) Commit(c Commitment) error {
	s.senders.note(&c, nil)
	err := s.commit(c)
	if err != nil {
		s.senders.note(&c, err)
	}
	if _, unstored := errors.AsType[Unstored](err); unstored && c.counted {
		s.countUnstored(nil, err)
	} else if unstored {
		s.countUnstored(c.Runs, err)
	}
	return err
}

func (s *Stream) commit(c Commitment) error {
	if s.config.Journal != nil && len(c.Runs) > 0 {
		return s.commitDurably(c)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.accept(c)
	if err != nil {
		return err
	}
	if c.Settled != nil {
		s.watched.Add(s.nextSeq, (&ringbuf.Batch{Runs: c.Runs}).Len(), len(s.inputs), c.Settled)
	}
	s.deliver(c)
	return nil
}

// CommitPatiently tries again for as long as a lane rejects the records or the disk fails.
func (s *Stream) CommitPatiently(ctx context.Context, c Commitment) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: longestPause}
	for {
		err := s.Commit(c)
		_, unstored := errors.AsType[Unstored](err)
		if !unstored && !errors.Is(err, ErrRejected) {
			return err
		}
		c.counted = c.counted || unstored
		if clock.WaitFor(ctx.Done(), pauses.NextBackOff()) {
			return ctx.Err()
		}
	}
}

// accept dates the runs, unless it refuses them.
func (s *Stream) accept(c Commitment) error {
	if s.sealed {
		return ErrClosed
	}
	if len(s.inputs) == 0 {
		return fmt.Errorf("%w %s; send to another, or give a sink 'from: %[2]s'", ErrUnread, s.Name())
	}
	if !c.NeverReject && len(c.Runs) > 0 {
		if err := s.checkRoom(c.Runs); err != nil {
			if !errors.Is(err, ErrTooLarge) {
				s.refusals.note(s.config.Clock.Now(), err)
			}
			return err
		}
	}
	arrival := s.arrivalTime()
	for i := range c.Runs {
		if c.Runs[i].Arrival = arrival; c.Since != nil && c.Since[i].Unix() > 0 { // a broker's clock may be ahead
			c.Runs[i].Arrival -= max(time.Since(c.Since[i]), 0)
		}
	}
	return nil
}

func (s *Stream) deliver(c Commitment) {
	if len(c.Runs) > 0 {
		s.refusals.last = nil
	}
	for i := range c.Runs {
		run := &c.Runs[i]
		run.Seq = s.nextSeq
		s.nextSeq, s.received = s.nextSeq+uint64(run.Count), s.received+uint64(run.Count)
		s.Passing.Pass(run.Lines, run.Count)
		s.router.Judge(run)
		for _, in := range s.inputs {
			in.Deliver(*run)
		}
		if c.Done != nil {
			c.Done(run)
		}
	}
}

// commitDurably lets the lanes have the runs only once the disk has them.
func (s *Stream) commitDurably(c Commitment) error {
	s.appendMu.Lock()
	s.mu.Lock()
	err := s.accept(c)
	if err == nil {
		s.appended++
	}
	s.mu.Unlock()
	if err != nil {
		s.appendMu.Unlock()
		return err
	}
	outcome := make(chan error, 1)
	s.config.Journal.Append(c.Runs, func(seq uint64, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.answered++
		if err == nil {
			s.nextSeq = seq
			s.deliver(c)
		} else if !errors.Is(err, ErrTooLarge) {
			err = Unstored{err}
			s.refusals.note(s.config.Clock.Now(), err)
		}
		outcome <- err
	})
	s.appendMu.Unlock()
	if err = <-outcome; err == nil && c.Settled != nil {
		c.Settled()
	}
	return err
}

// AwaitAppends returns when the lanes have all that has been given to the journal so far.
func (s *Stream) AwaitAppends() {
	const poll = 100 * time.Microsecond // well under a sync
	s.mu.Lock()
	defer s.mu.Unlock()
	for appended := s.appended; s.answered < appended; s.mu.Lock() {
		s.mu.Unlock()
		time.Sleep(poll)
	}
}
