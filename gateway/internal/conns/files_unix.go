//go:build unix

package conns

import (
	"math"
	"syscall"
)

// MaxFiles is how many files the process may have open.
func MaxFiles() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for bad arguments
	return int(min(limit.Cur, math.MaxInt32))
}
