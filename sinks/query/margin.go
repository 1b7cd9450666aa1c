package query

import (
	"math"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// deviationsFor95 is the half-width of a 95% interval, in standard deviations.
const deviationsFor95 = 1.959964

var margins = map[function]function{count: marginOfCount, sum: marginOfSum, mean: marginOfMean}

func (q *plan) parseMargin(n *syntax.Node) (a aggregate, err error) {
	if len(n.Args) == 1 && isAggregate(n.Args[0]) && !n.Distinct {
		a, err = q.parseAggregate(n.Args[0])
	}
	a.function, a.text = margins[a.function], n.String()
	if a.function == 0 && err == nil {
		err = q.Errorf(n.Pos, "margin takes a count, a sum or an avg, as in margin(count(*))")
	}
	return a, err
}

// margin follows Horvitz and Thompson: a record of weight w and value x adds w(w-1)x² to the variance of a sum.
// The cell has the mean and the squared deviations of the values, each weighed by w(w-1). cells has the mean itself.
func (r *runner) margin(a *aggregate, c *cell, cells []cell) expr.Value {
	variance := c.weight
	switch {
	case r.unweighed:
		return expr.Value{}
	case a.function == marginOfSum:
		variance = c.squares + c.weight*c.total*c.total
	case a.function == marginOfMean:
		all := &cells[a.mean]
		mean, _ := all.sumOrMean(mean).Float()
		variance = (c.squares + c.weight*(c.total-mean)*(c.total-mean)) / (all.weight * all.weight)
	}
	// The variance is itself an estimate, and a poor one from few or skewed values. This is near Student's t at a quarter of the records.
	widening := 1 + 4.8/float64(max(c.low, 1))
	if a.function == marginOfCount {
		widening = 1 + 1/float64(max(c.low, 1))
	}
	return expr.OfFloat(deviationsFor95 * widening * math.Sqrt(variance))
}
