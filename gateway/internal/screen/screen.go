// Package screen reads, on a record's way into a lane, the fields that the lane's rules depend on.
package screen

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

// Rules are a lane's settings that look inside records.
type Rules struct {
	TimeField, TimeUnit string
	MaxAge              time.Duration
}

// Piece is records that the rules treat alike.
type Piece struct {
	ringbuf.Run
	Stale bool
}

// Screen applies rules. It is not safe for concurrent use.
type Screen struct {
	rules  Rules
	fields *field.Set // nil if no rule looks inside
	times  *field.TimeReader
	pieces []Piece

	// Undated counts the records whose age could not be told, and Cause is why the last one's could not.
	Undated uint64
	Cause   error
}

// New checks the rules.
func New(rules Rules) (*Screen, error) {
	s := &Screen{rules: rules}
	if rules.MaxAge == 0 {
		return s, nil
	}
	if rules.TimeField == "" {
		return nil, errors.New("--max-age needs --time FIELD")
	}
	path, err := field.Parse(rules.TimeField)
	if err != nil {
		return nil, fmt.Errorf("--time: %w", err)
	}
	s.fields = field.NewSet(path)
	s.times, err = field.NewTimeReader(rules.TimeUnit)
	return s, err
}

// Split cuts a run into pieces, which are valid until the next call.
func (s *Screen) Split(run ringbuf.Run) []Piece {
	s.pieces = s.pieces[:0]
	if s.fields == nil {
		s.pieces = append(s.pieces, Piece{Run: run})
		return s.pieces
	}
	for rest := run.Lines; len(rest) > 0; {
		size := bytes.IndexByte(rest, '\n') + 1
		stale := s.isStale(s.fields.Find(rest[:size-1])[0], run.Arrival)
		if last := len(s.pieces) - 1; last >= 0 && s.pieces[last].Stale == stale {
			piece := &s.pieces[last]
			piece.Lines, piece.Count = piece.Lines[:len(piece.Lines)+size], piece.Count+1
		} else {
			s.pieces = append(s.pieces, Piece{ringbuf.Run{Lines: rest[:size], Count: 1, Arrival: run.Arrival}, stale})
		}
		rest = rest[size:]
	}
	return s.pieces
}

func (s *Screen) isStale(value field.Value, arrival time.Duration) bool {
	micros, err := s.times.Micros(value)
	if err != nil {
		s.Undated, s.Cause = s.Undated+1, err
		return false
	}
	return micros < (arrival - s.rules.MaxAge).Microseconds()
}
