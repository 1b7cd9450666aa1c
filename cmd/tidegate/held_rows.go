package main

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os"

	"github.com/tidegate/tidegate/sinks/query"
)

const heldMemoryBytes = 1 << 20

// heldRows keeps rows until it is known that they are right. What does not fit in memory goes to a temporary file.
type heldRows struct {
	lines []byte
	file  *os.File
	err   error // of the file
	end   error
}

// Rows is for query.Output.
func (h *heldRows) Rows(lines []byte, _ int) {
	if h.file == nil && len(h.lines)+len(lines) <= heldMemoryBytes {
		h.lines = append(h.lines, lines...)
		return
	}
	if h.file == nil && h.err == nil {
		if h.file, h.err = os.CreateTemp("", "tidegate-rows-"); h.err == nil {
			_ = os.Remove(h.file.Name()) // where an open file can lose its name, even a kill leaves nothing
		}
	}
	if h.err == nil {
		_, h.err = h.file.Write(lines)
	}
}

func (h *heldRows) Write(lines []byte) (int, error) {
	h.Rows(lines, 0)
	return len(lines), h.err
}

func (h *heldRows) copyTo(out io.Writer) error {
	if _, err := out.Write(h.lines); err != nil || h.file == nil {
		return err
	}
	_, err := io.Copy(out, io.NewSectionReader(h.file, 0, math.MaxInt64))
	return err
}

// End is for query.Output.
func (h *heldRows) End(err error) { h.end = err }

func (h *heldRows) passTo(out query.Output) error {
	defer func() { out.End(h.end) }()
	if out.Rows(h.lines, 0); h.file == nil {
		return nil
	}
	if _, err := h.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	blocks := bufio.NewScanner(h.file)
	blocks.Buffer(make([]byte, 256<<10), 1<<31-1)
	blocks.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.LastIndexByte(data, '\n') + 1; end > 0 {
			return end, data[:end], nil
		}
		return 0, nil, nil
	})
	for blocks.Scan() {
		out.Rows(blocks.Bytes(), 0)
	}
	return blocks.Err()
}

func (h *heldRows) close() {
	if h.file != nil {
		_ = h.file.Close()
		_ = os.Remove(h.file.Name()) // on Windows, only now
	}
}
