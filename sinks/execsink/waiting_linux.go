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
		if strings.Contains(readProc(thread, "stat"), ") S ") && mayAwaitInput(thread) {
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

func mayAwaitInput(thread string) bool {
	if wait := waitOf(thread); wait != "" {
		return waitsForInput.MatchString(wait)
	}
	return hidesWaits(thread)
}

// waitOf is the kernel's function that a thread sleeps in, or empty if it names none.
func waitOf(thread string) string { return strings.TrimPrefix(readProc(thread, "wchan"), "0") }

// hidesWaits reports whether the kernel will never say what a thread waits for. The thread's own
// answer cannot show that: on a busy machine it is "0" for some milliseconds after any sleep begins.
func hidesWaits(thread string) bool {
	if _, err := os.Readlink(filepath.Join(thread, "exe")); errors.Is(err, fs.ErrPermission) {
		return true
	}
	own, _ := filepath.Glob("/proc/self/task/*")
	return !slices.ContainsFunc(own, func(thread string) bool { return waitOf(thread) != "" })
}

func readProc(thread, name string) string {
	text, _ := os.ReadFile(filepath.Join(thread, name)) // it may have ended
	return string(text)
}
