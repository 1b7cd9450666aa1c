//go:build !amd64 || purego

package kernel

const hasVectors = false

func scanVectors(*byte, *uint64, int, *uint32, int) (block int, hits uint64) {
	panic("no vector kernel")
}

func compareVectors(*Column, *float64, int) (atMost, atLeast uint64) { panic("no vector kernel") }
