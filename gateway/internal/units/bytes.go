// Package units writes sizes as messages show them.
package units

import "github.com/dustin/go-humanize"

// Bytes is a size such as "2.1 MiB".
func Bytes(size int) string { return humanize.IBytes(uint64(max(size, 0))) }
