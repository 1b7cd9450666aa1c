//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

//go:noescape
func scanVectors(codes *byte, alive *uint64, blocks int, probe *uint32, dimensions int) (block int, hits uint64)

//go:noescape
func compareVectors(block *Column, values *float64, dimensions int) (atMost, atLeast uint64)
