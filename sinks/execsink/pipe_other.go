//go:build !linux

package execsink

import "os"

func shrinkPipe(*os.File) {}

// unreadBytes is 0, for unknown.
func unreadBytes(*os.File) int { return 0 }
