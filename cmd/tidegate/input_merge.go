package main

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/tidegate/tidegate/sinks/field"
)

var errStopped = errors.New("no more records are wanted")

// timedFile is a file that is being merged, and its next record.
type timedFile struct {
	next   func() ([]byte, bool)
	line   []byte
	micros int64
	err    error
}

// merge reads files side by side, always taking the earliest record. One with no usable time goes at once.
func (s *inputSettings) merge(paths []string, take recordsFunc) error {
	path, err := field.Parse(s.timeField)
	if err != nil {
		return err
	}
	times, err := field.NewTimeReader(s.timeUnit)
	if err != nil {
		return err
	}
	fields := field.NewSet(path)
	var waiting []*timedFile // earliest first
	advance := func(f *timedFile) error {
		var more bool
		if f.line, more = f.next(); !more {
			return f.err
		}
		if f.micros, err = times.Micros(fields.Find(f.line[:len(f.line)-1])[0]); err != nil {
			f.micros = math.MinInt64
		}
		i, _ := slices.BinarySearchFunc(waiting, f.micros+1, func(other *timedFile, micros int64) int { return cmp.Compare(other.micros, micros) })
		waiting = slices.Insert(waiting, i, f)
		return nil
	}

	for _, name := range paths {
		f := new(timedFile)
		next, stop := iter.Pull(s.lines(name, &f.err))
		defer stop()
		f.next = next
		if err := advance(f); err != nil {
			return err
		}
	}
	for len(waiting) > 0 {
		f := waiting[0]
		waiting = slices.Delete(waiting, 0, 1)
		if err := take(f.line, 1); err != nil {
			return err
		}
		if err := advance(f); err != nil {
			return err
		}
	}
	return nil
}

func (s *inputSettings) lines(path string, failure *error) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		wanted := true
		*failure = s.readOne(path, func(lines []byte, _ int) error {
			for line := range bytes.Lines(lines) {
				if wanted = wanted && yield(line); !wanted {
					return errStopped
				}
			}
			return nil
		})
	}
}
