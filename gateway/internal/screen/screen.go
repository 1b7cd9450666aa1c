// Package screen reads, on a record's way into a lane, the fields that the lane's rules depend on.
package screen

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

// A field that so many records have lacked is probably misspelt.
const enoughRecords = 1000

// Rules are a lane's settings that look inside records.
type Rules struct {
	TimeField, TimeUnit string
	MaxAge              time.Duration
	Priorities          []string // the most important first
	FairBy              string
}

// Piece is records that the rules treat alike.
type Piece struct {
	ringbuf.Run
	Stale    bool
	Beaten   bool        // the processor has no use for them
	Filtered bool        // the lane's condition leaves them out
	Key      field.Value // the fairness key as it stands in the first record
	counted  bool
}

// Screen applies rules. It is not safe for concurrent use.
type Screen struct {
	Rules
	fields     *field.Set // the priorities' fields, then the key's and the time's; nil if there are none
	conditions []condition
	times      *field.TimeReader
	pieces     []Piece
	whole      [1]Piece

	// Undated counts the records whose age could not be told, and Cause is why the last one's could not.
	Undated uint64
	Cause   error
	Stalest time.Duration // the greatest age of a stale record in the last run
	records int
}

// New checks the rules.
func New(rules Rules) (s *Screen, err error) {
	s = &Screen{Rules: rules}
	if len(rules.Priorities) > maxPriorities {
		return nil, fmt.Errorf("there can be at most %d of --priority", maxPriorities)
	}
	var paths []field.Path
	add := func(flag, name string) {
		path, parseErr := field.Parse(name)
		if paths = append(paths, path); parseErr != nil {
			err = fmt.Errorf("%s: %w", flag, parseErr)
		}
	}
	for _, text := range rules.Priorities {
		c, err := parseCondition(text)
		if err != nil {
			return nil, err
		}
		s.conditions = append(s.conditions, c)
		add("--priority", c.field)
	}
	if rules.FairBy != "" {
		add("--fair-by", rules.FairBy)
	}
	if rules.MaxAge != 0 {
		if rules.TimeField == "" {
			return nil, errors.New("--max-age needs --time FIELD")
		}
		if add("--time", rules.TimeField); err == nil {
			s.times, err = field.NewTimeReader(rules.TimeUnit)
		}
	}
	if err == nil && len(paths) > 0 {
		s.fields = field.NewSet(paths...)
	}
	return s, err
}

// Split cuts a run into pieces, which are valid until the next call.
func (s *Screen) Split(run ringbuf.Run) []Piece {
	s.whole[0] = Piece{Run: run}
	return s.Refine(s.whole[:])
}

// Refine is Split for the pieces of a [Route]. It may return them as they are.
func (s *Screen) Refine(pieces []Piece) []Piece {
	if s.fields == nil {
		return pieces
	}
	s.pieces, s.Stalest = s.pieces[:0], 0
	for i := range pieces {
		if pieces[i].Filtered {
			s.pieces = append(s.pieces, pieces[i])
		} else {
			s.appendPieces(pieces[i].Run)
		}
	}
	return s.pieces
}

func (s *Screen) appendPieces(run ringbuf.Run) {
	var last *Piece
	s.forget()
	seq := run.Seq
	for alike := range s.fields.Stretches(run.Lines) {
		values := alike.Values
		rank, stale := s.rankOf(values), s.times != nil && s.isStale(values[len(values)-1], alike.Count, run.Arrival)
		var key field.Value
		if s.FairBy != "" {
			key = values[len(s.conditions)]
		}
		if last != nil && last.Stale == stale && last.Class.Rank == rank && bytes.Equal(last.Key, key) {
			last.Lines, last.Count = last.Lines[:len(last.Lines)+len(alike.Lines)], last.Count+alike.Count
		} else {
			s.pieces = append(s.pieces, Piece{})
			last = &s.pieces[len(s.pieces)-1]
			last.Lines, last.Count, last.Seq, last.Arrival, last.Origin = alike.Lines, alike.Count, seq, run.Arrival, run.Origin
			last.Stale, last.Key, last.Class = stale, key, ringbuf.Class{Rank: rank, Key: hashOf(key)}
		}
		seq += uint64(alike.Count)
	}
	s.records += run.Count
}

// Unmatched reports, once and after enough records to tell, a field that has been in none of them.
func (s *Screen) Unmatched() error {
	if s.records < enoughRecords {
		return nil
	}
	s.records = math.MinInt
	return s.fields.Check()
}

// forget drops what the conditions remember, which points into the last run.
func (s *Screen) forget() {
	for i := range s.conditions {
		s.conditions[i].lastValue, s.conditions[i].lastHeld = nil, false
	}
}

func (s *Screen) rankOf(values []field.Value) uint8 {
	for i := range s.conditions {
		c := &s.conditions[i]
		if string(values[i]) != string(c.lastValue) { // neighbours are mostly alike
			c.lastValue, c.lastHeld = values[i], c.holds(values[i])
		}
		if c.lastHeld {
			return uint8(len(s.conditions) - i)
		}
	}
	return 0
}

var keySeed = maphash.MakeSeed()

// hashOf is 0 for records with no key.
func hashOf(key field.Value) uint32 {
	if key == nil {
		return 0
	}
	return uint32(maphash.Bytes(keySeed, key.Bare()))
}

func (s *Screen) isStale(value field.Value, records int, arrival time.Duration) bool {
	micros, err := s.times.Micros(value)
	if err != nil {
		s.Undated, s.Cause = s.Undated+uint64(records), err
		return false
	}
	age := time.Duration(min(arrival.Microseconds()-micros, math.MaxInt64/2000)) * time.Microsecond
	if micros >= (arrival - s.MaxAge).Microseconds() {
		return false
	}
	s.Stalest = max(s.Stalest, age)
	return true
}
