package skyline

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
)

const (
	maxStrongInReply = 128  // of 16 dimensions at full length, these still fit a reply
	maxSamples       = 1024 // in a step
	nomineesForEach  = 8    // point that is shared
)

// sharing is the coordinator's half of the shared protocol. It picks the points that would have saved sites the most.
type sharing struct {
	samples [][]float64   // of the points that have come since the last step
	strong  []sharedPoint // by number
	count   uint64
}

type sharedPoint struct {
	number, id uint64
	numbers    []float64 // as in a reply
}

func (s *sharing) sample(d delta) {
	for _, p := range d.Points[:min(len(d.Points), maxSamples-len(s.samples))] {
		s.samples = append(s.samples, p.Values)
	}
}

// choose follows a step, whose points m has. It spreads maxStrong over a window, or they would all expire together.
func (s *sharing) choose(m *dominance.Maintainer, step, windowSteps int64) {
	s.strong = slices.DeleteFunc(s.strong, func(p sharedPoint) bool { return int64(p.numbers[0]) <= step })
	wanted := min(maxStrongInReply, int(maxStrong/(windowSteps+1))+1, maxStrong-len(s.strong))
	spreads, nominees := spreadsOf(s.samples), s.nominate(m, nomineesForEach*wanted)
	covered := make([]bool, len(s.samples))
	for range min(wanted, len(nominees)) {
		worth := func(n nominee) (steps int64) {
			for _, sample := range n.beats {
				if !covered[sample] {
					steps += n.Until - step
				}
			}
			return steps
		}
		best := slices.MaxFunc(nominees, func(a, b nominee) int { return cmp.Compare(worth(a), worth(b)) })
		if worth(best) == 0 {
			break
		}
		for _, sample := range best.beats {
			covered[sample] = true
		}
		numbers := []float64{float64(best.Until)}
		for d, value := range best.Values {
			numbers = append(numbers, roundUp(value, spreads[d]/1000))
		}
		s.count++
		s.strong = append(s.strong, sharedPoint{s.count, best.ID, numbers})
	}
	s.samples = nil
}

// nominee is a point that could be shared, and the samples that it beats.
type nominee struct {
	dominance.Point
	beats []int
}

// nominate takes the strongest dominator of each sample that no nominee beats yet.
func (s *sharing) nominate(m *dominance.Maintainer, most int) (nominees []nominee) {
	beaten := make([]bool, len(s.samples))
	for i := 0; i < len(s.samples) && len(nominees) < most; i++ {
		if beaten[i] {
			continue
		}
		p, found := m.Strongest(s.samples[i])
		if !found || slices.ContainsFunc(s.strong, func(known sharedPoint) bool { return known.id == p.ID }) {
			continue
		}
		n := nominee{Point: p}
		for j, values := range s.samples {
			if dominance.Beats(p.Values, values) {
				n.beats, beaten[j] = append(n.beats, j), true
			}
		}
		nominees = append(nominees, n)
	}
	return nominees
}

// after gives the next strong points for a site, and moves on its number.
func (s *sharing) after(number *uint64) (strong [][]float64) {
	first := len(s.strong)
	for first > 0 && s.strong[first-1].number > *number {
		first--
	}
	for _, p := range s.strong[first:min(first+maxStrongInReply, len(s.strong))] {
		strong, *number = append(strong, p.numbers), p.number
	}
	return strong
}

func spreadsOf(samples [][]float64) (spreads [MaxDimensions]float64) {
	for _, values := range samples {
		for d, value := range values {
			spreads[d] = max(spreads[d], math.Abs(value-samples[0][d]))
		}
	}
	return spreads
}

// roundUp shortens a value, by about grain. It never lowers it, so what the result beats, the value does too.
func roundUp(value, grain float64) float64 {
	if digits := math.Ceil(math.Log10(math.Abs(value)/grain)) + 1; digits < 15 {
		for _, near := range []float64{value, value + grain} {
			if short, err := strconv.ParseFloat(strconv.FormatFloat(near, 'g', int(max(digits, 1)), 64), 64); err == nil && short >= value && !math.IsInf(short, 0) {
				return short
			}
		}
	}
	return value
}
