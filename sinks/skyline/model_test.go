package skyline

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// sample is a record as the plain model sees it.
type sample struct {
	id      int
	seconds float64
	values  []float64 // less is better
	record  string
}

// source makes records of one of several awkward kinds. Odd dimensions are maximised.
type source struct {
	*rand.Rand
	kind, dimensions, lastID int
}

func newSource(seed uint64) *source {
	random := rand.New(rand.NewPCG(seed, 0))
	return &source{Rand: random, kind: int(seed % 4), dimensions: []int{1, 2, 2, 3, 3, 5, 16}[random.IntN(7)]}
}

func (s *source) spec(t testing.TB) Spec {
	var list []string
	for d := range s.dimensions {
		list = append(list, fmt.Sprintf("v.d%d %s", d, []string{"min", "MAX"}[d%2]))
	}
	return specOf(t, strings.Join(list, ","), time.Duration(2+s.IntN(12))*time.Second/2)
}

func specOf(t testing.TB, dimensions string, window time.Duration) Spec {
	parsed, err := ParseDimensions(dimensions)
	if err != nil {
		t.Fatal(err)
	}
	return Spec{Dimensions: parsed, Window: window}
}

func (s *source) next(seconds float64) sample {
	s.lastID++
	made, fields := sample{id: s.lastID, seconds: seconds}, []string{}
	for d := range s.dimensions {
		value := s.Float64()
		switch s.kind {
		case 1: // ties
			value = float64(s.IntN(2)) * float64(1-2*s.IntN(2)) // with both zeros
		case 2: // heavy tails
			value = math.Pow(math.Tan(3.14*(value-0.5)), 31)
		case 3: // a drifting range, nearly on a plane
			if value = value*1e-3 + 50*math.Sin(seconds/5+float64(d)); d == 1 {
				value = value*1e-9 - made.values[0]
			}
		}
		made.values, fields = append(made.values, value), append(fields, fmt.Sprintf(`"d%d":%v`, d, value*float64(1-d%2*2)))
	}
	made.record = fmt.Sprintf(`{"id":%d,"t":%v,"v":{%s}}`, made.id, seconds, strings.Join(fields, ","))
	return made
}

func bruteForce(window []sample) (ids []int) {
	for _, p := range window {
		if !slices.ContainsFunc(window, func(q sample) bool {
			for d := range q.values {
				if q.values[d] > p.values[d] {
					return false
				}
			}
			return !slices.Equal(p.values, q.values)
		}) {
			ids = append(ids, p.id)
		}
	}
	slices.Sort(ids)
	return ids
}

func within(all []sample, end float64, window time.Duration) []sample {
	return slices.DeleteFunc(slices.Clone(all), func(s sample) bool { return s.seconds < end-window.Seconds() || s.seconds >= end })
}

func idsOf(t testing.TB, state State) (ids []int) {
	for _, record := range state.Records {
		var fields struct{ ID int }
		if err := json.Unmarshal(record, &fields); err != nil {
			t.Fatal(err)
		}
		ids = append(ids, fields.ID)
	}
	slices.Sort(ids)
	return ids
}

func processorOf(t testing.TB, options Options) *Processor {
	t.Helper()
	p, err := NewProcessor(options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func runOf(record string, arrival time.Duration) ringbuf.Run {
	return ringbuf.Run{Lines: []byte(record + "\n"), Count: 1, Arrival: arrival}
}

func feed(t testing.TB, p *Processor, arrival time.Duration, records ...string) {
	t.Helper()
	for _, record := range records {
		if err := p.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{runOf(record, arrival)}}); err != nil {
			t.Fatal(err)
		}
	}
}
