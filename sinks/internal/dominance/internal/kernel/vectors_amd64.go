//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

//go:noescape
func hitsByVectors(codes *byte, probe *uint32, dimensions int) uint64

//go:noescape
func siftByVectors(ladders *ladder, alive *uint64, groups int, probe *uint32, dimensions int) (group int, blocks uint8)

//go:noescape
func compareVectors(block *Column, values *float64, dimensions int) (atMost, atLeast uint64)
