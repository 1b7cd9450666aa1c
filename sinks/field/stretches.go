package field

import (
	"bytes"
	"iter"
	"math"

	"github.com/tidegate/tidegate/sinks/field/shape"
)

// alike finds a set's fields in lines that have the shape of an earlier one.
type alike struct {
	shape.Follower
	spans   []span // by path
	stretch Stretch
	marks   [8 * shape.MaxSteps]uint32
}

// span is where a value lies. It is zero for a field that such lines lack.
type span struct{ start, end shape.Place }

// Stretch is neighbouring lines with the same values.
type Stretch struct {
	Lines  []byte // each with its newline
	Count  int
	Values []Value // as [Set.Find] returns them
}

// Stretches is Find for many lines. The next stretch may have the same values again.
func (s *Set) Stretches(lines []byte) iter.Seq[*Stretch] {
	return func(yield func(*Stretch) bool) {
		if s.alike == nil {
			s.alike = &alike{stretch: Stretch{Values: s.values}}
		}
		for a := s.alike; len(lines) > 0; {
			length, count := a.Follow(lines, math.MaxInt32, a.marks[:])
			for marks := a.marks[:count*a.Steps()]; len(marks) > 0; {
				if marks = a.next(lines, length, marks); !yield(&a.stretch) {
					return
				}
			}
			if count == 0 {
				length = bytes.IndexByte(lines, '\n') + 1
				s.Find(lines[:length-1])
				if a.Missed() {
					a.learn(lines[:length], s.values, s.missing == 0)
				}
				if a.stretch.Lines, a.stretch.Count = lines[:length], 1; !yield(&a.stretch) {
					return
				}
			}
			lines = lines[length:]
		}
	}
}

// next sets the stretch that begins at these marks, and returns those after it.
func (a *alike) next(lines []byte, length int, marks []uint32) []uint32 {
	steps, values := a.Steps(), a.stretch.Values
	end := len(marks)
	for i, at := range a.spans {
		if at == (span{}) {
			values[i] = nil
			continue
		}
		values[i] = lines[at.start.In(marks):at.end.In(marks)]
		if end > steps {
			end = at.start.Repeats(lines, marks[:end], steps, len(values[i])+1) // with the byte that shows where a number ends
		}
	}
	a.stretch.Lines, a.stretch.Count = lines[marks[0]:length], 1
	if end < len(marks) {
		a.stretch.Lines = lines[marks[0]:marks[end]]
	}
	if end > steps {
		a.stretch.Count = end / steps
	}
	return marks[end:]
}

// learn takes a line's values. If they are final, nothing that follows the last of them could have changed them.
func (a *alike) learn(line []byte, values []Value, final bool) {
	offset := func(value Value) int { return cap(line) - cap(value) }
	end := len(line)
	if final {
		end = 1
		for _, value := range values {
			end = max(end, offset(value)+len(value)+1)
		}
	}
	if a.spans = a.spans[:0]; !a.Learn(line[:end]) {
		return
	}
	for _, value := range values {
		var at span
		if value != nil {
			at = span{a.PlaceOf(offset(value)), a.PlaceOf(offset(value) + len(value))}
		}
		a.spans = append(a.spans, at)
	}
}
