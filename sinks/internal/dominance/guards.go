package dominance

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/tidegate/tidegate/sinks/internal/dominance/internal/kernel"
)

// Guards are a few points that stay equally long, kept for how many others they beat. The zero value has none.
type Guards struct {
	block        []kernel.Column
	held, proven uint64 // a bit for each point; a proven one has beaten another lately
}

// Clear removes all points.
func (g *Guards) Clear() { g.held, g.proven = 0, 0 }

// Beat reports whether a guard dominates the values.
func (g *Guards) Beat(values []float64) bool {
	if g.held == 0 {
		return false
	}
	atMost, atLeast := kernel.Compare(g.block, values)
	return atMost&^atLeast&g.held != 0
}

// Challenge is Beat, but values that no guard beats become one.
func (g *Guards) Challenge(values []float64) (beaten bool) {
	if g.block == nil {
		g.block = make([]kernel.Column, len(values))
	}
	atMost, atLeast := kernel.Compare(g.block, values)
	if winners := atMost &^ atLeast & g.held; winners != 0 {
		g.proven |= winners & -winners
		return true
	}
	if g.proven == math.MaxUint64 {
		g.proven = 0
	}
	// It takes the place of one that it beats or equals, or a free one, or one that has shown nothing.
	ousted := atLeast & g.held
	point := bits.TrailingZeros64(cmp.Or(ousted, ^g.held, ^g.proven))
	g.held, g.proven = g.held&^ousted|1<<point, g.proven&^ousted
	if ousted != 0 {
		g.proven |= 1 << point
	}
	for d, value := range values {
		g.block[d][point] = value
	}
	return false
}
