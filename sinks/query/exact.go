package query

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

const (
	// maxExactValues is how many values a quantile can have before its sketch takes over.
	maxExactValues  = 10_000
	exactValueBytes = 24 // with the slack of a slice
)

// exactValues are the newest values of a quantile. Snapshots store them by their field names.
type exactValues struct {
	Values []exactValue // in order of pane
	// If Lacking, the panes up to LackingPane have had values that are not here.
	Lacking     bool
	LackingPane int64
}

type exactValue struct {
	Pane  int64
	Value float64
}

func (e *exactValues) add(value expr.Value, pane int64, weight float64) (grownBytes int) {
	if e.Lacking && pane <= e.LackingPane {
		return 0
	}
	if weight != 1 {
		return -e.giveUp(pane)
	}
	number, _ := value.Float()
	i := len(e.Values)
	for i > 0 && e.Values[i-1].Pane > pane {
		i--
	}
	e.Values = slices.Insert(e.Values, i, exactValue{pane, number})
	if len(e.Values) > maxExactValues { // any window that holds the oldest holds them all
		return exactValueBytes - e.giveUp(e.Values[0].Pane)
	}
	return exactValueBytes
}

func (e *exactValues) giveUp(pane int64) (freedBytes int) {
	e.Lacking, e.LackingPane = true, pane
	return e.expire(pane + 1)
}

func (e *exactValues) expire(first int64) (freedBytes int) {
	for len(e.Values) > 0 && e.Values[0].Pane < first {
		e.Values, freedBytes = e.Values[1:], freedBytes+exactValueBytes
	}
	if len(e.Values) == 0 {
		e.Values = nil
	}
	return freedBytes
}

// covers reports whether it has all values from a pane on, and any at all.
func (e *exactValues) covers(pane int64) bool {
	return len(e.Values) > 0 && (!e.Lacking || e.LackingPane < pane)
}

// quantile is the least value that the fraction of all does not exceed, or else lies between two.
func (e *exactValues) quantile(a *aggregate, scratch *[]float64) expr.Value {
	const rounding = 1e-9 // 0.07 times 100 is a little over 7
	values := (*scratch)[:0]
	for _, v := range e.Values {
		values = append(values, v.Value)
	}
	*scratch = values
	if !a.interpolates {
		return expr.OfFloat(selectRank(values, max(int(math.Ceil(a.fraction*float64(len(values))-rounding))-1, 0)))
	}
	below, part := math.Modf(a.fraction * float64(len(values)-1))
	low := selectRank(values, int(below))
	if part == 0 {
		return expr.OfFloat(low)
	}
	return expr.OfFloat(low + (slices.Min(values[int(below)+1:])*part - low*part))
}

// selectRank returns what sorting would put at an index, and leaves nothing smaller after it.
func selectRank(values []float64, rank int) float64 {
	for len(values) > 1 {
		pivot, i, j := values[rand.IntN(len(values))], 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case rank <= j:
			values = values[:j+1]
		case rank >= i:
			values, rank = values[i:], rank-i
		default:
			return pivot
		}
	}
	return values[0]
}
