//go:build !purego

package scan

const vectorBytes = 16

// objectVector is objectPortable with SSE2, for p of at least vectorBytes.
//
//go:noescape
func objectVector(p []byte, full uint64, space *[256]bool) int
