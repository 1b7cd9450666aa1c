//go:build !amd64 || purego

package kernel

const hasVectors = false

func hitsByVectors(*byte, *uint32, int) uint64 { panic("no vector kernel") }

func siftByVectors(*ladder, *uint64, int, *uint32, int) (group int, blocks uint8) {
	panic("no vector kernel")
}

func compareVectors(*Column, *float64, int) (atMost, atLeast uint64) { panic("no vector kernel") }
