package dominance

import (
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
	for slot := range x.hits(m.probe) {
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
	return strongest, most > 0
}
