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
func (r *aggregator) margin(a *aggregate, c *cell, cells []cell) expr.Value {
	variance, centre, scale := c.weight, 0.0, 1.0
	switch {
	case r.unweighed:
		return expr.Value{}
	case a.function == marginOfSum:
		variance = c.squares + c.weight*c.total*c.total
	case a.function == marginOfMean:
		all := &cells[a.mean]
		centre, _ = all.sumOrMean(mean).Float()
		variance, scale = c.squares+c.weight*(c.total-centre)*(c.total-centre), all.weight
	}
	samples := float64(c.low)
	if c.more != nil {
		between, clusters := c.more.clusters.variance(a.function == marginOfCount, centre)
		variance, samples = variance+between, samples+clusters
	}
	// The variance is itself an estimate, and a poor one from few or skewed values. This is near Student's t at a quarter of the records.
	widening := 1 + 4.8/max(samples, 1)
	if a.function == marginOfCount && c.more == nil {
		widening = 1 + 1/max(samples, 1)
	}
	return expr.OfFloat(deviationsFor95 * widening * math.Sqrt(variance) / scale)
}

const clusterBuckets = 128

// clusterSums serve where rows are kept or dropped together, as those of one join key are. The variance is then in the squares
// of the clusters' totals. Each cluster goes into one bucket with a sign of its own, so that the products of different ones cancel.
// Snapshots store it by its field names.
type clusterSums struct{ Counts, Values [clusterBuckets]float64 }

func (c *cell) addToCluster(from origin, value float64) (grownBytes int) {
	if from.weight <= 1 {
		return 0
	}
	if c.more == nil {
		c.extras().clusters, grownBytes = new(clusterSums), moreBytes+2*8*clusterBuckets
	}
	// The high bits have decided whether it was kept.
	bucket, size := from.cluster>>2%clusterBuckets, math.Sqrt(from.weight*(from.weight-1))
	if from.cluster&2 != 0 {
		size = -size
	}
	c.more.clusters.Counts[bucket] += size
	c.more.clusters.Values[bucket] += size * value
	return grownBytes
}

func (c *cell) mergeClusters(other *clusterSums) {
	if c.more == nil {
		c.extras().clusters = new(clusterSums)
	}
	for i := range clusterBuckets {
		c.more.clusters.Counts[i] += other.Counts[i]
		c.more.clusters.Values[i] += other.Values[i]
	}
}

func (s *clusterSums) variance(ofCount bool, centre float64) (variance, samples float64) {
	for i, total := range s.Counts {
		if total != 0 {
			samples++
		}
		if !ofCount {
			total = s.Values[i] - centre*total
		}
		variance += total * total
	}
	return variance, samples
}
