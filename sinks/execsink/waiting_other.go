//go:build !linux

package execsink

func seemsToRead(int) bool { return true }
