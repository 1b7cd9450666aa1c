// Package timesort puts records in the order of their times, in bounded memory.
package timesort

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tidegate/tidegate/sinks/field"
)

const (
	entryBytes = 24
	blockBytes = 64 << 10
	// Records with no usable time come first. Those whose date has two readings wait for a later one to settle that.
	undated, ambiguous = math.MinInt64, math.MinInt64 + 1
)

// Sorter is a stable sort. Beyond its memory, it spills to a temporary file.
type Sorter struct {
	timeField   string
	fields      *field.Set
	times       *field.TimeReader
	memoryBytes int

	lines   []byte
	entries []entry
	spill   spill
}

type entry struct {
	micros     int64
	start, end int
}

// New returns a sorter that holds about memoryBytes.
func New(timeField, timeUnit string, memoryBytes int) (*Sorter, error) {
	path, err := field.Parse(timeField)
	if err != nil {
		return nil, err
	}
	times, err := field.NewTimeReader(timeUnit)
	return &Sorter{timeField: timeField, fields: field.NewSet(path), times: times, memoryBytes: memoryBytes}, err
}

// Add copies records that each end in a newline.
func (s *Sorter) Add(lines []byte) error {
	start := len(s.lines)
	if start > blockBytes && cap(s.lines) < s.memoryBytes { // growing step by step would cost more than the sort
		s.lines, s.entries = slices.Grow(s.lines, s.memoryBytes), slices.Grow(s.entries, s.memoryBytes/entryBytes/2)
	}
	s.lines = append(s.lines, lines...)
	for line := range bytes.Lines(lines) {
		micros, _ := s.timeOf(line) // sort deals with it
		s.entries, start = append(s.entries, entry{micros, start, start + len(line)}), start+len(line)
	}
	if len(s.lines)+entryBytes*len(s.entries) < s.memoryBytes {
		return nil
	}
	return s.spillAll()
}

func (s *Sorter) timeOf(line []byte) (int64, error) {
	switch micros, err := s.times.Micros(s.fields.Find(line[:len(line)-1])[0]); {
	case errors.Is(err, field.ErrAmbiguousDate):
		return ambiguous, err
	case err != nil:
		return undated, nil //nolint:nilerr // whoever reads the record reports it
	default:
		return micros, nil
	}
}

// DateOrder is the order of day and month that the records have shown, or 0.
func (s *Sorter) DateOrder() field.DateOrder { return s.times.Order() }

func (s *Sorter) sort() (err error) {
	s.times.Settle(s.times.Order()) // it remembers its last answer
	for i := range s.entries {
		if e := &s.entries[i]; e.micros == ambiguous {
			if e.micros, err = s.timeOf(s.lines[e.start:e.end]); err != nil {
				return fmt.Errorf("no date in the field %q shows how to read it: %w", s.timeField, err)
			}
		}
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.micros, b.micros), a.start-b.start) })
	return nil
}

func (s *Sorter) held(yield func(micros int64, line []byte) bool) {
	for _, e := range s.entries {
		if !yield(e.micros, s.lines[e.start:e.end]) {
			return
		}
	}
}

func (s *Sorter) spillAll() error {
	if err := s.sort(); err != nil {
		return err
	}
	err := s.spill.add(s.held)
	s.lines, s.entries = s.lines[:0], s.entries[:0]
	return err
}

// Drain gives all records so far to take, in blocks that are valid only during the call.
func (s *Sorter) Drain(take func(lines []byte, count int) error) (err error) {
	defer func() {
		s.lines, s.entries, err = s.lines[:0], s.entries[:0], cmp.Or(err, s.Close())
	}()
	sorted := s.held
	if len(s.spill.runs) == 0 {
		err = s.sort()
	} else {
		err, sorted = s.spillAll(), s.spill.merged
	}
	if err != nil {
		return err
	}
	var block []byte
	count := 0
	for _, line := range sorted {
		if block, count = append(block, line...), count+1; len(block) >= blockBytes {
			if err := take(block, count); err != nil {
				return err
			}
			block, count = block[:0], 0
		}
	}
	if s.spill.err != nil || count == 0 {
		return s.spill.err
	}
	return take(block, count)
}

// Close removes the temporary file.
func (s *Sorter) Close() error { return s.spill.close() }
