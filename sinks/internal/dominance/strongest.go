package dominance

import (
	"math/bits"

	"github.com/tidegate/tidegate/sinks/internal/dominance/internal/kernel"
)

// Beats reports whether a dominates b.
func Beats(a, b []float64) bool {
	better, worse := relate(a, b)
	return better && !worse
}

// Strongest is the candidate that dominates those values and promises to dominate most: by the share
// of the candidates that are worse in each dimension, and by how long it stays. The window is one of time.
func (m *Maintainer) Strongest(values []float64) (strongest Point, found bool) {
	x, most := &m.index, 0.0
	x.encode(values, m.probe)
	codes := make(kernel.Probe, x.dimensions)
	for block := len(x.alive); ; {
		var hits uint64
		if block, hits = kernel.Scan(x.codes, x.alive[:block], m.probe); block < 0 {
			return strongest, most > 0
		}
		for ; hits != 0; hits &= hits - 1 {
			slot := block*kernel.BlockPoints + bits.TrailingZeros64(hits)
			if !Beats(x.valuesAt(slot), values) {
				continue
			}
			promise := float64(x.slots[slot].Until - m.now)
			x.codesAt(slot, codes)
			for _, code := range codes {
				promise *= float64(codeCount - int(uint8(code)^0x80))
			}
			if promise > most {
				strongest, most = x.slots[slot].Point, promise
			}
		}
	}
}
