package execsink

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// waitsForInput matches the kernel's functions for reading a pipe or polling.
var waitsForInput = regexp.MustCompile(`pipe|poll|select`)

// seemsToRead reports whether a thread of a process, or of its descendants, sleeps as one does that waits for input.
// A program that has been sent nothing has no other way to show that it has started.
func seemsToRead(pid int) bool {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*")
	for _, thread := range threads {
		if strings.Contains(readProc(thread, "stat"), ") S ") && (waitsForInput.MatchString(readProc(thread, "wchan")) || hidesWaits(thread)) {
			return true
		}
		for _, child := range strings.Fields(readProc(thread, "children")) {
			if pid, _ := strconv.Atoi(child); seemsToRead(pid) {
				return true
			}
		}
	}
	_, err := os.Stat("/proc/self")
	return err != nil
}

// hidesWaits reports whether the kernel will never say what a thread waits for. The thread's own
// answer cannot show that: on a busy machine it is "0" for some milliseconds after any sleep begins.
func hidesWaits(thread string) bool {
	if _, err := os.Readlink(filepath.Join(thread, "exe")); errors.Is(err, fs.ErrPermission) {
		return true
	}
	own, _ := filepath.Glob("/proc/self/task/*")
	return !slices.ContainsFunc(own, func(thread string) bool { return len(readProc(thread, "wchan")) > 1 })
}

func readProc(thread, name string) string {
	text, _ := os.ReadFile(filepath.Join(thread, name)) // it may have ended
	return string(text)
}
