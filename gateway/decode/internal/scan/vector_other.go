//go:build !amd64 || purego

package scan

const vectorBytes = 0

func objectVector(p []byte, full uint64, space *[256]bool) int {
	return objectPortable(p, full, space)
}
