//go:build !purego

package shape

// followVector is followPortable with SSE2.
//
//go:noescape
func followVector(p []byte, s *[MaxSteps]step, maxBytes, maxLines int, marks []uint32, stride int) (length, count int)
