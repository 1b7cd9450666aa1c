// Package allowance keeps a reservation of memory in step with the size of a processor's state.
package allowance

import "github.com/tidegate/tidegate/sinks"

// StrideBytes is what an allowance reserves beyond the state, so that most changes cost nothing.
const StrideBytes = 64 << 10

// Allowance is one state's reservation.
type Allowance struct {
	Memory        sinks.Memory // nil for no limit
	reservedBytes int
}

// Fit reserves or releases so that a state of this size is covered, and reports whether it is.
func (a *Allowance) Fit(bytes int) bool {
	switch wanted := bytes + StrideBytes; {
	case a.Memory == nil:
	case bytes > a.reservedBytes:
		if !a.Memory.Reserve(wanted - a.reservedBytes) {
			return false
		}
		a.reservedBytes = wanted
	case a.reservedBytes > wanted+StrideBytes:
		a.Memory.Release(a.reservedBytes - wanted)
		a.reservedBytes = wanted
	}
	return true
}
