package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartupCode lets go of the program's own read-only pages, most of which only start-up touches.
// They stay in the page cache, and those in use come back with a minor fault. Failing costs nothing else.
func unmapStartupCode() {
	program, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unwrittenMappings(string(maps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// unwrittenMappings leaves out those with anonymous pages: relocations and breakpoints would be lost.
func unwrittenMappings(smaps, program string) (found []mapping) {
	var current mapping
	var readOnly bool
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			readOnly = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+program+"\n")
		case readOnly && fields[0] == "Anonymous:" && fields[1] == "0":
			found = append(found, current)
		}
	}
	return found
}
