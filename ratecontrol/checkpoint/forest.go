package checkpoint

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	treeCount        = 40
	featuresPerSplit = featureCount / 2
	minLeafSamples   = 2
	maxTreeDepth     = 12
)

// Forest is a random-forest regressor. It never changes, so it is safe for concurrent use.
//
// It fits what a line through the state's size leaves over, as the logarithm of a factor, so
// that errors count in proportion and one stall of the disk does not decide every split.
type Forest struct {
	trees []*node
	gains vector // the squared error that the splits on each feature removed
	line  line
}

// node is a leaf if it has no children.
type node struct {
	low, high *node
	feature   int
	threshold float64 // values up to this go low
	logFactor float64
}

type example struct {
	features  vector
	logFactor float64
}

// Train grows a forest, each tree from its own bootstrap of samples. Without samples it returns nil.
func Train(samples []Sample, seed uint64) *Forest {
	if len(samples) == 0 {
		return nil
	}
	forest := &Forest{line: fitLine(samples)}
	examples := make([]example, len(samples))
	logSeconds, logFactors := make([]float64, len(samples)), make([]float64, len(samples))
	for i, s := range samples {
		logSeconds[i] = math.Log(bounded(s.Duration.Seconds()).Seconds())
		logFactors[i] = logSeconds[i] - math.Log(forest.line.seconds(s.Features))
		examples[i] = example{s.Features.vector(), logFactors[i]}
	}
	forest.gains[stateFeature] = treeCount * max(squaredError(logSeconds)-squaredError(logFactors), 0)
	random := rand.New(rand.NewPCG(seed, 0))
	bootstrap := make([]*example, len(examples))
	for range treeCount {
		for i := range bootstrap {
			bootstrap[i] = &examples[random.IntN(len(examples))]
		}
		forest.trees = append(forest.trees, forest.grow(bootstrap, maxTreeDepth, random))
	}
	return forest
}

// squaredError is about the mean.
func squaredError(values []float64) float64 {
	var sum, squares float64
	for _, v := range values {
		sum, squares = sum+v, squares+v*v
	}
	return squares - sum*sum/float64(len(values))
}

// Predict is the duration of a checkpoint that starts now.
func (f *Forest) Predict(now Features) time.Duration {
	features, sum := now.vector(), 0.0
	for _, n := range f.trees {
		for n.low != nil {
			if features[n.feature] <= n.threshold {
				n = n.low
			} else {
				n = n.high
			}
		}
		sum += n.logFactor
	}
	return bounded(f.line.seconds(now) * math.Exp(sum/treeCount))
}

func (f *Forest) grow(examples []*example, depthLeft int, random *rand.Rand) *node {
	n := &node{}
	for _, e := range examples {
		n.logFactor += e.logFactor / float64(len(examples))
	}
	if depthLeft == 0 || len(examples) < 2*minLeafSamples {
		return n
	}
	var best split
	tried := 0
	for _, feature := range random.Perm(featureCount) {
		s := bestSplit(examples, feature, n.logFactor)
		if s.gain == 0 {
			continue // a constant feature does not use up a place in the subset
		}
		if s.gain > best.gain {
			best = s
		}
		if tried++; tried == featuresPerSplit {
			break
		}
	}
	if best.gain == 0 {
		return n
	}
	f.gains[best.feature] += best.gain
	sortBy(examples, best.feature)
	n.feature, n.threshold = best.feature, best.threshold
	n.low = f.grow(examples[:best.lowCount], depthLeft-1, random)
	n.high = f.grow(examples[best.lowCount:], depthLeft-1, random)
	return n
}

type split struct {
	feature, lowCount int
	threshold, gain   float64
}

// bestSplit finds the cut in one feature that removes the most squared error. It reorders examples.
func bestSplit(examples []*example, feature int, mean float64) (best split) {
	const roundingError = 1e-12
	sortBy(examples, feature)
	lowResidual := 0.0 // that of the high side is its negative
	for i, e := range examples[:len(examples)-minLeafSamples] {
		lowResidual += e.logFactor - mean
		low, value, next := i+1, e.features[feature], examples[i+1].features[feature]
		if low < minLeafSamples || value == next {
			continue
		}
		gain := lowResidual * lowResidual * (1/float64(low) + 1/float64(len(examples)-low))
		if gain > max(best.gain, roundingError) {
			best = split{feature: feature, lowCount: low, threshold: (value + next) / 2, gain: gain}
		}
	}
	return best
}

func sortBy(examples []*example, feature int) {
	slices.SortFunc(examples, func(a, b *example) int { return cmp.Compare(a.features[feature], b.features[feature]) })
}
