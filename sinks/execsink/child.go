package execsink

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/console"
	"github.com/tidegate/tidegate/sinks/internal/linewriter"
)

// lastAcksWait bounds the reading of a dead child's output, which its own children may hold open.
const lastAcksWait = 250 * time.Millisecond

// child is one run of the program.
type child struct {
	process *os.Process
	stdin   *os.File
	writing sync.Mutex // held while the input may end inside a line
	acks    acks

	exited   chan struct{} // closed once exit is set and the acks are counted
	exit     error
	crashed  bool
	killed   atomic.Bool
	endedFor atomic.Pointer[string] // why the gateway killed it
	stderr   tail
	startBy  time.Time
	called   bool // under the sink's calls
}

func (s *Sink) spawn() (*child, error) {
	theirInput, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirInput.Close() }()
	cmd := &exec.Cmd{Path: s.path, Args: s.words, Stdin: theirInput, SysProcAttr: attributes()}
	c := &child{stdin: stdin, exited: make(chan struct{}), startBy: time.Now().Add(s.startTime)}
	outputs := map[*io.Writer]io.Writer{&cmd.Stderr: io.MultiWriter(&c.stderr, console.Log)}
	if s.ack {
		c.acks.stdin, c.acks.onSurplus = stdin, s.hintSurplus
		cmd.Stdout, cmd.WaitDelay = &c.acks, lastAcksWait
	} else {
		shrinkPipe(stdin)
		outputs[&cmd.Stdout] = console.Out()
	}
	for theirs, to := range outputs {
		pipe, err := s.passLines(to)
		if err != nil {
			return nil, errors.Join(err, stdin.Close())
		}
		defer func() { _ = pipe.Close() }()
		*theirs = pipe
	}
	if err := cmd.Start(); err != nil {
		_ = stdin.Close()
		return nil, fmt.Errorf("cannot start %s: %w: if it is a script, check its #! line", s.program, rootCause(err))
	}
	c.process = cmd.Process
	go func() {
		if c.exit = cmd.Wait(); cmd.ProcessState != nil {
			c.exit, c.crashed = errors.New(cmd.ProcessState.String()), !cmd.ProcessState.Success()
		}
		if reason := c.endedFor.Load(); reason != nil {
			c.exit = fmt.Errorf("the gateway ended it, since %s", *reason)
		}
		_ = stdin.Close()
		close(c.exited)
	}()
	return c, nil
}

// write gathers small runs, and sends large ones from where they lie.
func (s *Sink) write(c *child, batch *ringbuf.Batch) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if s.gathered == nil {
		s.gathered = make([]byte, 0, linewriter.ChunkBytes)
	}
	unsentBytes := batch.Bytes()
	return linewriter.Gather(batch, s.gathered, func(lines []byte) error {
		if unsentBytes -= len(lines); unsentBytes == 0 {
			c.acks.lastWrite()
		}
		_, err := c.stdin.Write(lines)
		return err
	})
}

// kill closes the pipe second, so that the child does not live to take half a line for a whole one.
func (c *child) kill() {
	c.killed.Store(true)
	c.signal(syscall.SIGKILL)
	_ = c.stdin.Close()
}

// end is kill with a reason for the log. The first counts.
func (c *child) end(reason string) {
	c.endedFor.CompareAndSwap(nil, &reason)
	c.kill()
}

func (c *child) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) signal(signal syscall.Signal) {
	if !c.hasExited() { // or its id may be another's by now
		signalGroup(c.process, signal)
	}
}

// stop reports whether the child ended by itself within patience.
func (c *child) stop(patience, grace time.Duration) bool {
	go func() {
		c.writing.Lock()
		defer c.writing.Unlock()
		_ = c.stdin.Close()
	}()
	if c.exitsWithin(patience) {
		return true
	}
	if c.signal(syscall.SIGTERM); !c.exitsWithin(grace) {
		c.kill()
		c.exitsWithin(grace)
	}
	return false
}

func (c *child) exitsWithin(patience time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(patience):
		return false
	}
}
