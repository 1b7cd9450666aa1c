package kernel

// Column is one dimension of a block of points, as values.
type Column [BlockPoints]float64

// Compare has a bit for each point of a block that is nowhere above the values, and one for each that is nowhere below them.
func Compare(block []Column, values []float64) (atMost, atLeast uint64) {
	if hasVectors {
		_ = block[len(values)-1]
		return compareVectors(&block[0], &values[0], len(values))
	}
	return comparePlainly(block, values)
}

// comparePlainly is the portable twin.
func comparePlainly(block []Column, values []float64) (atMost, atLeast uint64) {
	for point := range BlockPoints {
		var above, below uint64
		for d := 0; d < len(values) && above&below == 0; d++ {
			if block[d][point] > values[d] {
				above = 1
			}
			if block[d][point] < values[d] {
				below = 1
			}
		}
		atMost, atLeast = atMost|(above^1)<<point, atLeast|(below^1)<<point
	}
	return atMost, atLeast
}
