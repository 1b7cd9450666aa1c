// Package linewriter keeps lines whole across failed writes.
package linewriter

import (
	"bytes"
	"io"
)

// ChunkBytes is how much is worth gathering for one write.
const ChunkBytes = 64 << 10

// Writer finishes a line that a failed write cut short before it starts another.
type Writer struct {
	Out        io.Writer
	Unfinished []byte // the rest of the last line begun
	BegunBytes int    // how much of that line this writer has written
}

// WriteLines writes newline-terminated lines in one call, so that writers who
// share a file take turns only between lines.
func (w *Writer) WriteLines(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	if len(w.Unfinished) > 0 {
		written, err := w.write(w.Unfinished)
		if w.BegunBytes > 0 {
			w.BegunBytes += written
		}
		if w.Unfinished = w.Unfinished[written:]; err != nil {
			return err
		}
		w.Unfinished, w.BegunBytes = nil, 0
	}
	written, err := w.write(lines)
	if written > 0 && lines[written-1] != '\n' {
		w.BegunBytes = written - 1 - bytes.LastIndexByte(lines[:written], '\n')
		rest := lines[written:]
		w.Unfinished = bytes.Clone(rest[:bytes.IndexByte(rest, '\n')+1])
	}
	return err
}

func (w *Writer) write(data []byte) (int, error) {
	written, err := w.Out.Write(data)
	if err == nil && written < len(data) {
		err = io.ErrShortWrite
	}
	return written, err
}
