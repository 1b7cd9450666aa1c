// Package filesink writes records as NDJSON to a file or a stream.
//
// A batch is confirmed once the operating system has it; nothing is held back
// and nothing is synced. Each write ends at the end of a line. If one fails
// part-way, as on a full disk, the next batch first finishes the line that was
// cut, so a retry may repeat records but never joins two.
package filesink

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/internal/linewriter"
)

// Sink is a processor that writes records out. It takes one call at a time.
type Sink struct {
	out      linewriter.Writer
	opened   *os.File // nil if the writer is the caller's
	gathered []byte
}

// New returns a sink that writes to w and never closes it.
func New(w io.Writer) *Sink {
	return &Sink{out: linewriter.Writer{Out: w}, gathered: make([]byte, 0, linewriter.ChunkBytes)}
}

// Open returns a sink that appends to the file at path, creating it if need be.
// If the file's last line has no newline, it gets one before the first record.
func Open(path string) (*Sink, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%w: name a writable file in a folder that exists", err)
	}
	sink := New(file)
	sink.opened = file
	if endsMidLine(path) {
		sink.out.Unfinished = []byte{'\n'}
	}
	return sink, nil
}

// endsMidLine is false for what cannot be read back: pipes, devices and write-only files.
func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// Process writes the batch: small runs gathered, large ones from where they lie.
// A write that blocks is not interrupted.
func (s *Sink) Process(_ context.Context, batch *ringbuf.Batch) error {
	gathered := s.gathered
	for i := range batch.Runs {
		lines := batch.Runs[i].Lines
		if len(gathered)+len(lines) > cap(gathered) {
			if err := s.out.WriteLines(gathered); err != nil {
				return err
			}
			gathered = gathered[:0]
		}
		if len(lines) < cap(gathered) {
			gathered = append(gathered, lines...)
		} else if err := s.out.WriteLines(lines); err != nil {
			return err
		}
	}
	return s.out.WriteLines(gathered)
}

// Close closes the file if [Open] opened it.
func (s *Sink) Close() error {
	if s.opened == nil {
		return nil
	}
	return s.opened.Close()
}
