package skyline

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// MaxDimensions is the most that a skyline can have: 16.
const MaxDimensions = dominance.MaxDimensions

// Dimension is a numeric field, and which way is better.
type Dimension struct {
	Field field.Path
	Max   bool
}

// ParseDimensions reads a list such as "price min, rating max".
func ParseDimensions(text string) (dimensions []Dimension, err error) {
	seen := map[string]bool{}
	for item := range strings.SplitSeq(strings.TrimRight(text, ", "), ",") {
		item = strings.TrimSpace(item)
		cut := strings.LastIndexAny(item, " \t")
		name, way := strings.TrimSpace(item[:max(cut, 0)]), strings.ToLower(item[cut+1:])
		if name == "" || way != "min" && way != "max" {
			return nil, fmt.Errorf("%q is no dimension; write a field and min or max, as in 'price min, rating max'", item)
		}
		if seen[name] {
			return nil, fmt.Errorf("the field %q is given twice", name)
		}
		path, err := field.Parse(name)
		if err != nil {
			return nil, err
		}
		seen[name], dimensions = true, append(dimensions, Dimension{path, way == "max"})
	}
	return dimensions, nil
}

// Spec says which skyline to keep. With neither Window nor WindowRecords, no record ever leaves.
type Spec struct {
	Dimensions    []Dimension
	Window        time.Duration
	WindowRecords int
	Step          time.Duration // a second if 0
	Key           string        // if set, a record replaces the last one with its value of this field
	By            string        // if set, each value of this field has a skyline of its own
}

func (s Spec) step() time.Duration { return cmp.Or(s.Step, time.Second) }

func (s Spec) validate() error {
	switch {
	case len(s.Dimensions) < 1 || len(s.Dimensions) > MaxDimensions:
		return fmt.Errorf("a skyline has 1 to %d dimensions, not %d", MaxDimensions, len(s.Dimensions))
	case s.step() < time.Millisecond || s.step()%time.Microsecond != 0:
		return fmt.Errorf("--step is %v; it must be whole microseconds, and at least 1ms", s.Step)
	case s.Window != 0 && s.WindowRecords != 0 || s.WindowRecords < 0:
		return errors.New("--window is either a time or a number of records")
	case s.Window != 0 && s.Window < s.step():
		return fmt.Errorf("--window (%v) is shorter than --step (%v), so records would fall between windows; lower --step", s.Window, s.step())
	}
	_, err := s.labelPaths()
	return err
}

func (s Spec) validateForMerging() error {
	if s.Window == 0 {
		return errors.New("only windows of time can be merged, since sites cannot count each other's records; give --window a time, such as 60s")
	}
	return s.validate()
}

// String describes the spec as its flags would.
func (s Spec) String() string {
	text := fmt.Sprintf("--skyline '%s' --window %v --step %v", s.dimensionList(), s.Window, s.step())
	if s.Key != "" {
		text += " --skyline-key " + s.Key
	}
	if s.By != "" {
		text += " --skyline-by " + s.By
	}
	return text
}

// dimensionList undoes [ParseDimensions].
func (s Spec) dimensionList() string {
	var dimensions []string
	for _, d := range s.Dimensions {
		way := " min"
		if d.Max {
			way = " max"
		}
		dimensions = append(dimensions, d.Field.String()+way)
	}
	return strings.Join(dimensions, ", ")
}

// until is the last step whose window holds a time, in Unix microseconds.
func (s Spec) until(micros int64) int64 {
	return steps.Of(micros+s.Window.Microseconds(), s.step()) - 1
}

// windowSteps is for how many steps after its own a record can stay.
func (s Spec) windowSteps() int64 { return int64((s.Window + s.step() - 1) / s.step()) }

func (s Spec) endSeconds(step int64) float64 { return float64((step+1)*s.step().Microseconds()) / 1e6 }
