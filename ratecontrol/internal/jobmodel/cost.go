package jobmodel

import "math"

// cost is the median work of a call against its records: two straight pieces
// that meet at a knee. A store that pays for each partition touched is steep, then flat.
type cost struct {
	knee float64 // records; +Inf for one straight line
	// terms are the seconds for a request, for a record up to the knee, and for one beyond it.
	terms [3]float64
}

func basis(records, knee float64) [3]float64 {
	if records > knee {
		return [3]float64{1, knee, records - knee}
	}
	return [3]float64{1, records, 0}
}

func (c *cost) at(records float64) float64 {
	x := basis(records, c.knee)
	return c.terms[0] + c.terms[1]*x[1] + c.terms[2]*x[2]
}

func (c *cost) bent() bool { return !math.IsInf(c.knee, 1) }

// leastSquares gathers weighted points for a cost.
type leastSquares struct {
	knee float64
	xx   [3][3]float64
	xy   [3]float64
}

func (q *leastSquares) add(records, work, weight float64) {
	x := basis(records, q.knee)
	for i := range x {
		weighted := weight * x[i]
		q.xy[i] += weighted * work
		q.xx[i][0] += weighted
		q.xx[i][1] += weighted * x[1]
		q.xx[i][2] += weighted * x[2]
	}
}

// solve returns the best cost with no negative term. Where the points cannot
// tell the request's cost from the records', it is all the records', which is the cautious reading.
func (q *leastSquares) solve() cost {
	const dependent = 1e-9 // a pivot that has lost this much is rounding error
	var dropped [3]bool
	for {
		xx, xy, c := q.xx, q.xy, cost{knee: q.knee}
		for _, i := range [...]int{1, 2, 0} {
			if dropped[i] || xx[i][i] <= dependent*q.xx[i][i] {
				xx[i][i] = 0
				continue
			}
			for j := range xx {
				if j != i {
					factor := xx[j][i] / xx[i][i]
					xy[j] -= factor * xy[i]
					for k := range xx {
						xx[j][k] -= factor * xx[i][k]
					}
				}
			}
		}
		negative := -1
		for i := range c.terms {
			if xx[i][i] > 0 && !dropped[i] {
				c.terms[i] = xy[i] / xx[i][i]
			}
			if c.terms[i] < 0 {
				negative = i
			}
		}
		if negative < 0 {
			return c
		}
		dropped[negative] = true
	}
}
