//go:build !purego

package field

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// findQuotes is findQuotesPortable with AVX2. It may read around text, but only within its pages.
//
//go:noescape
func findQuotes(text []byte, list *quoteList) int
