package timesort

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"
)

// spill is sorted runs, one after another in one file. Each record has its time and its length before it.
type spill struct {
	file *os.File
	runs []*run
	size int64
	err  error // of merged
}

type run struct {
	number     int
	start, end int64
	in         *bufio.Reader
	micros     int64
	line       []byte
}

func (s *spill) add(records iter.Seq2[int64, []byte]) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("sorting by time: %w; point TMPDIR at a disk with room", err)
		}
	}()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tidegate-sort-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where an open file can lose its name, even a kill leaves nothing
	}
	out := s2.NewWriter(s.file, s2.WriterBlockSize(blockBytes), s2.WriterConcurrency(1))
	var block []byte
	for micros, line := range records {
		block = append(binary.AppendUvarint(binary.AppendVarint(block, micros), uint64(len(line))), line...)
		if len(block) >= blockBytes {
			_, _ = out.Write(block) // Close reports it
			block = block[:0]
		}
	}
	_, _ = out.Write(block)
	r := &run{number: len(s.runs), start: s.size}
	if err = out.Close(); err == nil {
		s.size, err = s.file.Seek(0, io.SeekCurrent)
	}
	r.end, s.runs = s.size, append(s.runs, r)
	return err
}

func (r *run) next() (err error) {
	if r.micros, err = binary.ReadVarint(r.in); err != nil {
		return err
	}
	size, err := binary.ReadUvarint(r.in)
	if err == nil {
		r.line = slices.Grow(r.line[:0], int(size))[:size]
		_, err = io.ReadFull(r.in, r.line)
	}
	return err
}

func (r *run) compare(other *run) int {
	return cmp.Or(cmp.Compare(r.micros, other.micros), r.number-other.number)
}

func (s *spill) merged(yield func(micros int64, line []byte) bool) {
	var waiting []*run // the earliest last
	advance := func(r *run) {
		if err := r.next(); err == nil {
			i, _ := slices.BinarySearchFunc(waiting, r, func(a, b *run) int { return b.compare(a) })
			waiting = slices.Insert(waiting, i, r)
		} else if !errors.Is(err, io.EOF) {
			s.err = fmt.Errorf("sorting by time: %w", err)
		}
	}
	for _, r := range s.runs {
		r.in = bufio.NewReader(s2.NewReader(io.NewSectionReader(s.file, r.start, r.end-r.start), s2.ReaderMaxBlockSize(blockBytes)))
		advance(r)
	}
	for len(waiting) > 0 && s.err == nil {
		first := waiting[len(waiting)-1]
		if waiting = waiting[:len(waiting)-1]; !yield(first.micros, first.line) {
			return
		}
		advance(first)
	}
}

func (s *spill) close() (err error) {
	if s.file != nil {
		err = s.file.Close()
		_ = os.Remove(s.file.Name()) // on Windows, only now
	}
	*s = spill{}
	return err
}
