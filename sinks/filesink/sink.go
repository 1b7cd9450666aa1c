// Package filesink writes records as NDJSON to a file or a stream.
//
// A batch is confirmed once the operating system has it; nothing is held back,
// and nothing is synced unless [Sink.Syncs] is set. Each write ends at the end of a line. If one fails
// part-way, as on a full disk, the next batch first finishes the line that was
// cut, so a retry may repeat records but never joins two.
package filesink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/linewriter"
)

// Sink is a processor that writes records out. It takes one Process call at a
// time, which Reopen and Close may overlap.
type Sink struct {
	// Syncs confirms a batch only when the disk has it, if the output is a regular file or has a Sync method. Set it before the first call.
	Syncs bool

	path     string // empty if the writer is the caller's
	gathered []byte

	mutex   sync.Mutex // never held during a write, which may block
	current *output    // nil while a named pipe has no reader
	inUse   *output    // by Process, which closes it if it is no longer current
	closed  bool
}

// New returns a sink that writes to w and never closes it.
func New(w io.Writer) *Sink {
	return &Sink{current: &output{Writer: linewriter.Writer{Out: w}}, gathered: make([]byte, 0, linewriter.ChunkBytes)}
}

// Open returns a sink that appends to the file at path, creating it if need be.
// If the file's last line has no newline, it gets one before the first record.
// A named pipe need not have a reader yet: Process fails until it has.
func Open(path string) (*Sink, error) {
	out, err := openOutput(path)
	if err != nil && !errors.Is(err, errNoReader) {
		return nil, err
	}
	return &Sink{path: path, current: out, gathered: make([]byte, 0, linewriter.ChunkBytes)}, nil
}

// Reopen moves on to the file that is now at the path, as each batch does too. A
// batch being written ends in the old file, which stays in use if the new one
// cannot be opened, unless it was deleted. For a sink made by [New] it does nothing.
func (s *Sink) Reopen() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.reopen()
}

func (s *Sink) reopen() error {
	old := s.current
	if s.path == "" || s.closed || old == nil || old.isAt(s.path) {
		return nil
	}
	out, err := openOutput(s.path)
	if err != nil {
		return err
	}
	if s.current = out; old == s.inUse {
		return nil
	}
	return old.close()
}

// Process writes the batch. Every error is one to retry. A write that blocks is not interrupted.
func (s *Sink) Process(_ context.Context, batch *ringbuf.Batch) error {
	out, err := s.acquire()
	if err != nil {
		return err
	}
	err = linewriter.Gather(batch, s.gathered, out.WriteLines)
	if err == nil && s.Syncs {
		err = out.sync()
	}
	if isDiskFull(err) {
		err = fmt.Errorf("%w: free some space on that disk, and writing resumes by itself", err)
	}
	return errors.Join(err, s.release(out, errors.Is(err, syscall.EPIPE)))
}

func (s *Sink) acquire() (out *output, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.closed:
		return nil, fmt.Errorf("%s: %w", s.path, os.ErrClosed)
	case s.current == nil:
		s.current, err = openOutput(s.path)
	case s.current.regular:
		if err := s.reopen(); err != nil && isDeleted(s.current.file) {
			return nil, fmt.Errorf("%w: the file was deleted: %w", sinks.ErrUnavailable, err)
		}
	}
	s.inUse = s.current
	return s.current, err
}

func (s *Sink) release(out *output, readerLeft bool) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.inUse = nil
	if s.path == "" || s.closed {
		return nil
	}
	if readerLeft && out == s.current {
		s.current = nil // closing empties the pipe, so the next reader starts at a whole line
	}
	if out != s.current {
		return out.close()
	}
	return nil
}

// Close closes the file if [Open] opened it.
func (s *Sink) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.path == "" || s.closed {
		return nil
	}
	s.closed = true
	var err error
	if s.inUse != nil {
		err = s.inUse.file.Close()
	}
	if s.current != nil && s.current != s.inUse {
		err = errors.Join(err, s.current.close())
	}
	return err
}
