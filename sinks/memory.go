package sinks

// Memory is a processor's part of the gateway's memory cap.
type Memory interface {
	Reserve(bytes int) bool
	Release(bytes int)
}

// MemoryUser is a processor whose state can grow. The lane calls UseMemory once, before anything else.
type MemoryUser interface {
	UseMemory(memory Memory)
}

// Allowance keeps a reservation in step with a state's size, in strides, so that most changes cost nothing.
type Allowance struct {
	Memory        Memory // nil for no limit
	reservedBytes int
}

// Fit reserves or releases so that a state of this size is covered, and reports whether it is.
func (a *Allowance) Fit(bytes int) bool {
	const strideBytes = 64 << 10
	switch wanted := bytes + strideBytes; {
	case a.Memory == nil:
	case bytes > a.reservedBytes:
		if !a.Memory.Reserve(wanted - a.reservedBytes) {
			return false
		}
		a.reservedBytes = wanted
	case a.reservedBytes > wanted+strideBytes:
		a.Memory.Release(a.reservedBytes - wanted)
		a.reservedBytes = wanted
	}
	return true
}
