package execsink

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tidegate/tidegate/sinks"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second // a child that works this long, or acknowledges a record, resets the backoff
	// DefaultStartTime is the StartTime of Options that have none.
	DefaultStartTime = 5 * time.Minute
	// Start waits so long, so that the first call finds a quick program ready.
	quickStart   = time.Second
	lookInterval = 20 * time.Millisecond
	// So many children in a row that end before they have done any work are a crash loop.
	crashLoop = 3
)

var errStarting = errors.New("it is starting")

func (s *Sink) supervise(first chan<- error) {
	// Linux sends the parent-death signal when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	running, err := s.spawn()
	if first <- err; err != nil {
		s.setChild(nil, err)
		return
	}
	restarts := backoff.ExponentialBackOff{InitialInterval: firstBackoff, Multiplier: 2, MaxInterval: maxBackoff}
	for failures := 1; ; failures++ {
		if err == nil {
			started := s.awaitStart(running)
			if started {
				s.resume(running)
			}
			began := time.Now()
			select {
			case <-s.closing:
				s.finish(running)
				return
			case <-running.exited:
			}
			if err = running.exit; time.Since(began) >= maxBackoff || running.acks.heard.Load() {
				restarts.Reset()
				failures = 1
			}
		}
		s.setChild(nil, err)
		s.noteEnd(running, err)
		pause := restarts.NextBackOff()
		if failures >= crashLoop && running != nil {
			s.log.Error().Err(err).Int("times", failures).Str("stderr", running.stderr.String()).Stringer("restart_in", pause).Msg("the job is in a crash loop")
		} else {
			s.log.Warn().Err(err).Stringer("restart_in", pause).Msg("the job is not running")
		}
		select {
		case <-s.closing:
			s.finish(running)
			return
		case <-time.After(pause):
		}
		running, err = s.spawn()
	}
}

// noteEnd takes a nil child for one that could not be started.
func (s *Sink) noteEnd(c *child, cause error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ends.Restarts, s.ends.LastExit, s.lastStderr = s.ends.Restarts+1, cause.Error(), nil
	if c != nil {
		s.lastStderr = &c.stderr // the last of it may still be on its way
	}
}

// Program is for [sinks.Supervised].
func (s *Sink) Program() sinks.ProgramState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	state := s.ends
	if state.Starting = errors.Is(s.down, errStarting); s.lastStderr != nil {
		words := s.lastStderr.String()
		state.LastWords = words[strings.LastIndexByte(words, '\n')+1:]
	}
	return state
}

// awaitStart keeps calls from a child until it waits for input, so that its start counts for nothing in the job's speed.
func (s *Sink) awaitStart(c *child) (started bool) {
	s.setChild(nil, errStarting)
	const sure = 2 // a thread that is just waking can look the same
	for pause, sightings := time.Millisecond, 0; ; pause = min(2*pause, lookInterval) {
		if sightings++; !seemsToRead(c.process.Pid) {
			sightings = 0
		} else if sightings == sure {
			return !c.hasExited()
		}
		select {
		case <-s.closing:
			return false
		case <-c.exited:
			return false
		case <-time.After(pause):
		}
		if time.Now().After(c.startBy) {
			c.end(s.slowStart())
			return false
		}
	}
}

func (s *Sink) slowStart() string {
	return fmt.Sprintf("it read nothing within --exec-start (%v)", s.startTime)
}

// patienceFor is ctx, but for a child's first call, which it may have been given too early. When that times out, a child
// that has read nothing has the rest of its time to start. One that reads ahead, as behind a pipe, has twice what its predecessor had in vain, until one has answered.
func (s *Sink) patienceFor(ctx context.Context, c *child, sentBytes int) (_ context.Context, stop func()) {
	if c.called {
		return ctx, func() {}
	}
	c.called = true
	patient, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	began := time.Now()
	unwatch := context.AfterFunc(ctx, func() {
		defer cancel(ctx.Err())
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return
		}
		untouched := func() bool { return unreadBytes(c.stdin) >= min(sentBytes, replayPiece) }
		until := began.Add(2 * time.Duration(s.waitedInVain.Load()))
		for patient.Err() == nil && time.Now().Before(c.startBy) && (untouched() || time.Now().Before(until)) {
			if time.Sleep(lookInterval); untouched() {
				until = time.Now().Add(s.grace)
			}
		}
		if patient.Err() == nil && untouched() {
			c.end(s.slowStart())
		} else if patient.Err() == nil && !c.acks.heard.Load() && !s.everHeard.Load() {
			s.waitedInVain.Store(int64(time.Since(began)))
		}
	})
	return patient, func() {
		unwatch()
		cancel(nil)
	}
}

// resume lets calls reach a new child, once it has had what the last one may have left undone.
func (s *Sink) resume(c *child) {
	s.setChild(nil, errReplaying)
	replayed := make(chan struct{})
	go func() {
		defer close(replayed)
		s.calls.Lock()
		defer s.calls.Unlock()
		if s.replay(c) {
			s.setChild(c, nil)
			s.noteStarted()
		} else {
			c.kill()
		}
	}()
	select {
	case <-replayed:
	case <-s.closing:
	}
}

// Ready is for [sinks.Connected]. It fails until the program has started once.
func (s *Sink) Ready() error {
	select {
	case <-s.started:
		return nil
	default:
		_, down := s.current()
		return down
	}
}
