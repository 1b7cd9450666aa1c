package query

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

type function uint8

const (
	count function = iota + 1
	countDistinct
	sum
	mean
	least
	greatest
	deviation
	deviationOfAll
	variance
	varianceOfAll
	quantile
	// These give the value of the row that is first or last by another, and by its place among equals.
	earliest
	latest
	atGreatest
	marginOfCount
	marginOfSum
	marginOfMean
)

var functions = map[string]function{
	"count": count, "sum": sum, "avg": mean, "mean": mean, "min": least, "max": greatest,
	"stddev": deviation, "stddev_samp": deviation, "stddev_pop": deviationOfAll, "variance": variance, "var_samp": variance, "var_pop": varianceOfAll,
	"median": quantile, "quantile": quantile, "approx_quantile": quantile, "quantile_disc": quantile, "quantile_cont": quantile,
	"first": earliest, "last": latest, "any_value": earliest, "arg_min": earliest, "min_by": earliest, "arg_max": atGreatest, "max_by": atGreatest,
	"margin": marginOfCount,
}

const (
	cellBytes        = 88
	moreBytes        = 48
	quantileAccuracy = 0.01
	sketchBins       = 2048
	// sketchBytes is what a sketch takes whose values span six powers of ten.
	sketchBytes = 6 << 10
)

// aggregate is one call in a query.
type aggregate struct {
	function
	text         string
	arguments    []*syntax.Node // none for count(*)
	keepsNull    bool           // as the first of two
	fraction     float64
	interpolates bool
	mean         int // the index of the mean that a margin is of
}

func isAggregate(n *syntax.Node) bool { return n.Kind == syntax.Call && functions[n.Name] != 0 }

func (q *plan) parseAggregate(n *syntax.Node) (aggregate, error) {
	a, arguments := aggregate{function: functions[n.Name], text: n.String(), fraction: 0.5}, n.Args
	a.interpolates = n.Name == "median" || n.Name == "quantile_cont"
	if n.Name == "margin" {
		return q.parseMargin(n)
	}
	if a.function == quantile && n.Name != "median" {
		ok := len(arguments) == 2
		if ok {
			a.fraction, ok = arguments[1].Number()
		}
		if !ok || a.fraction < 0 || a.fraction > 1 {
			return a, q.Errorf(n.Pos, "%s takes a value and a number from 0 to 1, as in %[1]s(ms, 0.99)", n.Name)
		}
		arguments = arguments[:1]
	}
	switch {
	case a.function == count && len(arguments) == 0 && !n.Distinct:
		return a, nil
	case a.function >= earliest && !n.Distinct:
		a.keepsNull = n.Name == "first" || n.Name == "last"
		if len(arguments) == 1 && (a.keepsNull || n.Name == "any_value") {
			arguments = []*syntax.Node{arguments[0], {Type: syntax.Integer, Name: "0"}}
		}
		if len(arguments) != 2 {
			return a, q.Errorf(n.Pos, "%s takes a value and what to choose it by, as in arg_max(name, price) or first(name ORDER BY ts)", n.Name)
		}
		a.arguments = arguments
		return a, nil
	case len(arguments) != 1:
		return a, q.Errorf(n.Pos, "%s takes one value", n.Name)
	case n.Distinct && a.function != count:
		return a, q.Errorf(n.Pos, "DISTINCT works only in count")
	case n.Distinct:
		a.function = countDistinct
	}
	a.arguments = arguments
	return a, nil
}

func hasFunction(aggregates []aggregate, f function) bool {
	return slices.ContainsFunc(aggregates, func(a aggregate) bool { return a.function == f })
}

// argumentsOf lists the values that aggregates need of each row.
func argumentsOf(aggregates []aggregate) (values []scanValue) {
	for _, a := range aggregates {
		use := numberValue
		switch a.function {
		case least, greatest:
			use = extremeValue
		case count, countDistinct, marginOfCount, earliest, latest, atGreatest:
			use = anyValue
		}
		for _, argument := range a.arguments {
			values = append(values, scanValue{argument, use})
		}
	}
	return values
}

// cell is an aggregate over some records. The zero cell is that over none.
type cell struct {
	weight  float64
	total   float64 // the inexact part of a sum, or the mean for a variance
	squares float64
	high    int64 // with low, the exact part of a sum; for a margin, low counts the records with weights
	low     uint64
	inexact bool
	extreme expr.Value
	more    *more
}

// more is what only some cells need. Merging copies it.
type more struct {
	sketch   *ddsketch.DDSketch
	chosen   expr.Value // of the row that has the extreme; low has that row's ordinal
	clusters *clusterSums
}

func (c *cell) extras() *more {
	if c.more == nil {
		c.more = new(more)
	}
	return c.more
}

// add takes a row's arguments, and returns by how many bytes the cell grew, or shrank.
func (c *cell) add(f function, arguments []expr.Value, from origin) (grownBytes int) {
	var value expr.Value
	if len(arguments) > 0 {
		value = arguments[0]
	}
	weight := from.weight
	switch f {
	case count:
		c.weight += weight
		return 0
	case earliest, latest, atGreatest:
		before := c.chosenBytes()
		if c.yieldsToRow(f, arguments[1], from.ordinal) {
			c.extreme, c.low, c.extras().chosen = arguments[1].Clone(), from.ordinal, value.Clone()
		}
		return c.chosenBytes() - before
	case least, greatest:
		if before := len(c.extreme.Str); c.yieldsTo(f, value) {
			c.extreme = value.Clone()
			return len(value.Str) - before
		}
		return 0
	}
	number, _ := value.Float() // the argument has been made one, except for a count
	switch {
	case f >= marginOfCount && from.cluster != 0:
		return c.addToCluster(from, number)
	case f >= marginOfCount:
		c.merge(f, &cell{weight: weight * max(weight-1, 0), total: number, low: 1})
	case f == quantile:
		if c.more == nil {
			c.extras().sketch, _ = ddsketch.LogCollapsingLowestDenseDDSketch(quantileAccuracy, sketchBins) // the constants are valid
			grownBytes = sketchBytes
		}
		_ = c.more.sketch.AddWithCount(number, weight) // it refuses only numbers at the very end of the range
	case f != sum && f != mean:
		c.merge(f, &cell{weight: weight, total: number})
	case value.Kind == expr.Int && weight == 1:
		c.weight++
		c.addExactly(value.Int()>>63, uint64(value.Int()))
	default:
		c.weight, c.total, c.inexact = c.weight+weight, c.total+weight*number, true
	}
	return grownBytes
}

func (c *cell) yieldsTo(f function, value expr.Value) bool {
	if c.extreme.Kind == expr.Null {
		return true
	}
	order := expr.Compare(value, c.extreme)
	return order < 0 && f == least || order > 0 && f == greatest
}

func (c *cell) yieldsToRow(f function, by expr.Value, ordinal uint64) bool {
	if c.more == nil {
		return true
	}
	order := expr.Compare(by, c.extreme)
	if f == atGreatest {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(ordinal, c.low)) < 0 != (f == latest)
}

func (c *cell) chosenBytes() int {
	if c.more == nil {
		return 0
	}
	return moreBytes + len(c.extreme.Str) + len(c.more.chosen.Str)
}

func (c *cell) addExactly(high int64, low uint64) {
	var carry uint64
	c.low, carry = bits.Add64(c.low, low, 0)
	c.high += high + int64(carry)
}

// merge adds the records of other, which stays as it is.
func (c *cell) merge(f function, other *cell) {
	switch f {
	case count, sum, mean:
		c.weight, c.total, c.inexact = c.weight+other.weight, c.total+other.total, c.inexact || other.inexact
		c.addExactly(other.high, other.low)
	case least, greatest:
		if other.extreme.Kind != expr.Null && c.yieldsTo(f, other.extreme) {
			c.extreme = other.extreme
		}
	case quantile:
		if other.more != nil && c.more == nil {
			c.extras().sketch = other.more.sketch.Copy()
		} else if other.more != nil {
			_ = c.more.sketch.MergeWith(other.more.sketch) // all have the same accuracy
		}
	case earliest, latest, atGreatest:
		if other.more != nil && c.yieldsToRow(f, other.extreme, other.low) {
			c.extreme, c.low, c.extras().chosen = other.extreme, other.low, other.more.chosen
		}
	default:
		if other.more != nil {
			c.mergeClusters(other.more.clusters)
		}
		if other.weight > 0 { // by means and deviations, which unlike sums of squares do not cancel
			gap, share := other.total-c.total, other.weight/(c.weight+other.weight)
			c.squares += other.squares + gap*gap*c.weight*share
			c.total, c.weight, c.low = c.total+gap*share, c.weight+other.weight, c.low+other.low
		}
	}
}

func (c *cell) result(a *aggregate) expr.Value {
	switch a.function {
	case count:
		if rounded := math.Round(c.weight*1e6) / 1e6; rounded != math.Trunc(rounded) || rounded > 1<<62 {
			return expr.OfFloat(rounded)
		}
		return expr.OfInt(int64(math.Round(c.weight)))
	case least, greatest:
		return c.extreme
	case earliest, latest, atGreatest:
		return cmp.Or(c.more, &more{}).chosen
	case quantile:
		return c.quantile(a.fraction)
	case sum, mean:
		return c.sumOrMean(a.function)
	}
	divisor := c.weight
	if a.function == deviation || a.function == variance {
		divisor--
	}
	if divisor <= 0 {
		return expr.Value{}
	}
	if a.function == deviation || a.function == deviationOfAll {
		return expr.OfFloat(math.Sqrt(c.squares / divisor))
	}
	return expr.OfFloat(c.squares / divisor)
}

func (c *cell) sumOrMean(f function) expr.Value {
	fits, exact := c.high == int64(c.low)>>63, float64(int64(c.low))
	if !fits {
		exact = float64(c.high)*(1<<64) + float64(c.low)
	}
	switch {
	case c.weight == 0:
		return expr.Value{}
	case f == mean:
		return expr.OfFloat((exact + c.total) / c.weight)
	case fits && !c.inexact:
		return expr.OfInt(int64(c.low))
	}
	return expr.OfFloat(exact + c.total)
}

func (c *cell) quantile(fraction float64) expr.Value {
	if c.more == nil {
		return expr.Value{}
	}
	value, _ := c.more.sketch.GetValueAtQuantile(fraction) // NaN, and so NULL, if it is empty
	if value != 0 {
		scale := math.Pow(10, 6-math.Ceil(math.Log10(math.Abs(value)))) // further digits would only be noise
		value = math.Round(value*scale) / scale
	}
	return expr.OfFloat(value)
}
