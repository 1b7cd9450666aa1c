package skyline

import (
	"slices"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// maxStrong bounds the strong points that a site, or the coordinator, keeps.
const maxStrong = 20_000

// filter is a site's half of the shared protocol: it holds back what the coordinator's strong points beat.
type filter struct {
	strong []dominance.Point
	held   []heldPoint
}

// heldPoint shares its record with the skyline that it is on.
type heldPoint struct {
	dominance.Point
	beatenUntil int64
}

func (f *filter) bytes() int {
	if len(f.strong) == 0 {
		return 80 * len(f.held)
	}
	return 80*len(f.held) + len(f.strong)*heldBytes(f.strong[0])
}

func (f *filter) learn(strong [][]float64, dimensions int) {
	for _, numbers := range strong {
		if len(numbers) == 1+dimensions && len(f.strong) < maxStrong {
			f.strong = append(f.strong, dominance.Point{Until: int64(numbers[0]), Values: numbers[1:]})
		}
	}
}

// pass takes a step's changes, and returns the points to send: new or held ones that no strong point beats now.
func (f *filter) pass(step int64, joined []dominance.Point, left []uint64) (send []dominance.Point) {
	f.strong = slices.DeleteFunc(f.strong, func(p dominance.Point) bool { return p.Until < step })
	slices.Sort(left)
	f.held = slices.DeleteFunc(f.held, func(h heldPoint) bool {
		_, gone := slices.BinarySearch(left, h.ID)
		return gone
	})
	for _, p := range joined {
		f.held = append(f.held, heldPoint{p, steps.None})
	}
	kept := f.held[:0]
	for _, h := range f.held {
		for i := len(f.strong) - 1; i >= 0 && h.beatenUntil < step; i-- {
			if dominance.Beats(f.strong[i].Values, h.Values) {
				h.beatenUntil = f.strong[i].Until
			}
		}
		if h.beatenUntil < step {
			send = append(send, h.Point)
		} else if h.beatenUntil < h.Until {
			kept = append(kept, h)
		}
	}
	clear(f.held[len(kept):])
	f.held = kept
	return send
}
