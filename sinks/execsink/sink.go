// Package execsink feeds records, one to a line, to a child program's standard input.
//
// A batch is confirmed once the pipe has it or, with [Options.Ack], once the
// child has printed a line for each record. A child that exits is restarted,
// and without acks is given the last 128 KiB of records again.
// Each child has a pipe of its own, so its input begins at the start of a record.
//
// Errors and logs name the program and never its arguments.
package execsink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const tooSlow = "a call was given up, after --sink-timeout or at shutdown"

var (
	errNotStarted = errors.New("not started")
	errClosed     = errors.New("the sink is closed")
)

// Options are a sink's optional settings.
type Options struct {
	// Ack takes each line of the child's standard output to confirm one record.
	// Without it the child's lines go to this process's standard output.
	Ack bool
	// StartTime is how long a child has until it first reads; [DefaultStartTime] if 0.
	StartTime time.Duration
	// Log is told of restarts, and of acks that are missing or surplus.
	Log zerolog.Logger
}

// Sink is a processor that runs one child. It takes one Process call at a time.
type Sink struct {
	path    string
	words   []string
	program string
	ack     bool
	log     zerolog.Logger

	grace, hintAfter, startTime time.Duration
	started                     chan struct{}
	waitedInVain                atomic.Int64 // by the last first call that got no ack
	everHeard                   atomic.Bool
	noteStarted                 func()
	flushHint, surplusHint      sync.Once
	closing                     chan struct{}
	supervisor                  sync.WaitGroup
	gathered                    []byte
	accuser                     accuser
	recent                      stretch        // under calls
	calls                       sync.Mutex     // held by a call or a replay
	copiers                     sync.WaitGroup // of the children's output

	mutex sync.Mutex
	child *child
	down  error // why there is no child

	ends       sinks.ProgramState
	lastStderr *tail // of the last child that ended
}

// New splits command into words, with a shell's quotes and backslashes but no
// expansion, and looks the program up. It starts nothing.
func New(command string, opts Options) (*Sink, error) {
	words, err := splitWords(command, runtime.GOOS != "windows")
	if err != nil {
		return nil, err
	}
	path, err := exec.LookPath(words[0])
	if err != nil {
		return nil, lookupError(words[0], err)
	}
	program := filepath.Base(words[0])
	started := make(chan struct{})
	return &Sink{
		started: started, noteStarted: sync.OnceFunc(func() { close(started) }), startTime: cmp.Or(opts.StartTime, DefaultStartTime),
		path: path, words: words, program: program, ack: opts.Ack,
		log:   opts.Log.With().Str("program", program).Logger(),
		grace: 2 * time.Second, hintAfter: 2 * time.Second,
		closing: make(chan struct{}), down: errNotStarted,
	}, nil
}

func lookupError(program string, err error) error {
	if parts := strings.Fields(program); len(parts) > 1 { // perhaps the whole command, secrets and all
		return fmt.Errorf("no program has the name that begins %q and holds spaces: check the path, and quote each word by itself", parts[0])
	}
	return fmt.Errorf("cannot run %q: %w: name an executable on PATH, or give its path, as in ./job", program, rootCause(err))
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Start starts the child, and keeps one running until Close. Call it once.
// If the first child cannot be started, no other is tried.
func (s *Sink) Start() error {
	first := make(chan error, 1)
	s.mutex.Lock()
	if errors.Is(s.down, errNotStarted) {
		s.down = errStarting
		s.supervisor.Go(func() { s.supervise(first) })
	} else {
		first <- errors.New("the sink has already been started or closed")
	}
	s.mutex.Unlock()
	if err := <-first; err != nil {
		return err
	}
	select {
	case <-s.started:
	case <-time.After(quickStart):
	}
	return nil
}

// current gives the child that takes calls, or why there is none.
func (s *Sink) current() (*child, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	down := s.down
	if s.child != nil && s.child.hasExited() {
		down = s.child.exit
	}
	if down != nil {
		return nil, fmt.Errorf("%w: %s is not running: %w", sinks.ErrUnavailable, s.program, down)
	}
	return s.child, nil
}

// GivesResults is for [sinks.Producer].
func (s *Sink) GivesResults() bool { return s.ack }

func (s *Sink) setChild(running *child, down error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !errors.Is(s.down, errClosed) {
		s.child, s.down = running, down
	}
}

// Process hands the batch to the child. If ctx ends first, the child is killed
// and restarted. With acks, the error says which records are left.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	running, down := s.current()
	if down != nil || ctx.Err() != nil || batch.Bytes() == 0 {
		return cmp.Or(down, ctx.Err())
	}
	s.calls.Lock()
	defer s.calls.Unlock()
	ctx, stop := s.patienceFor(ctx, running, batch.Bytes())
	defer stop()
	spare := context.AfterFunc(ctx, func() { running.end(tooSlow) })
	err := s.deliver(ctx, running, batch)
	if running.acks.heard.Load() {
		s.everHeard.Store(true)
	}
	switch {
	case !spare():
		running.end(tooSlow) // before the next call can reach it
		err = fmt.Errorf("%s did not take its records in time, and was killed: %w", s.program, context.Cause(ctx))
	case err != nil:
		err = fmt.Errorf("%s stopped taking records: %w", s.program, err)
	case s.ack:
		s.accuser.confirmed(batch)
		return nil
	default:
		s.recent.add(batch)
		return nil
	}
	if !s.ack {
		return err
	}
	running.kill()
	<-running.exited
	if owed := running.acks.owed(); owed > 0 {
		return s.accuser.blame(batch, batch.Len()-owed, err, running.crashed && (s.everHeard.Load() || s.waitedInVain.Load() == 0))
	}
	return nil
}

func (s *Sink) deliver(ctx context.Context, running *child, batch *ringbuf.Batch) error {
	var confirmed <-chan struct{}
	if s.ack {
		confirmed = running.acks.expect(batch.Len(), sinks.CallOf(ctx))
	}
	if err := s.write(running, batch); err != nil {
		select {
		case <-running.exited:
			return running.exit
		case <-ctx.Done():
		case <-time.After(s.grace):
			running.end("it closed its standard input")
		}
		return errors.New("it closed its standard input")
	}
	if !s.ack {
		return nil
	}
	return s.awaitAcks(ctx, running, confirmed, batch.Bytes())
}

// Close ends the child's input, then asks the child to stop, then kills it, with two seconds between the steps.
// A child without acks first has 16 s for the records that it holds. It ends a Process call that hangs.
func (s *Sink) Close() error {
	s.mutex.Lock()
	if !errors.Is(s.down, errClosed) {
		s.child, s.down = nil, errClosed
		close(s.closing)
	}
	s.mutex.Unlock()
	s.supervisor.Wait()
	s.awaitOutput()
	return nil
}
