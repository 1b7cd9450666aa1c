package loadgen

import (
	"math/rand/v2"
	"strconv"
)

// Distribution is how the values of a record depend on each other. All lie in (0, 1].
type Distribution string

// The distributions of the BOCS paper.
const (
	Independent    Distribution = "independent"
	AntiCorrelated Distribution = "anti-correlated" // good in one dimension is bad in others
)

func dimensionName(d int) string { return "x" + strconv.Itoa(d+1) }

// appendStep adds a site's records for one step. They depend on nothing drawn before, so every protocol gets the same.
func (s SitesScenario) appendStep(lines []byte, site, step int) []byte {
	random := rand.New(rand.NewPCG(s.Seed, uint64(site)<<32|uint64(step)))
	values := make([]float64, s.Dimensions)
	for range s.Rate {
		s.draw(random, values)
		separator := byte('{')
		for d, value := range values {
			lines = append(append(append(lines, separator, '"'), dimensionName(d)...), '"', ':')
			lines, separator = strconv.AppendFloat(lines, value, 'f', -1, 32), ','
		}
		lines = append(lines, "}\n"...)
	}
	return lines
}

// draw makes uniform values. If anti-correlated, it shifts them to a mean drawn from N(0.5, Spread²), until they all fit.
func (s SitesScenario) draw(random *rand.Rand, values []float64) {
	for fits := false; !fits; {
		var sum float64
		for d := range values {
			values[d] = 1 - random.Float64()
			sum += values[d]
		}
		if s.Data == Independent {
			return
		}
		shift := 0.5 + s.Spread*random.NormFloat64() - sum/float64(len(values))
		fits = true
		for d := range values {
			values[d] += shift
			fits = fits && values[d] > 0 && values[d] <= 1
		}
	}
}
