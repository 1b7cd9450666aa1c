//go:build !amd64 || purego

package shape

func followVector(p []byte, s *[MaxSteps]step, maxBytes, maxLines int, marks []uint32, stride int) (length, count int) {
	return followPortable(p, s, maxBytes, maxLines, marks, stride)
}
