package execsink

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// waitsForInput matches the kernel's functions for reading a pipe or polling, or a kernel that does not tell.
var waitsForInput = regexp.MustCompile(`pipe|poll|select|^0?$`)

// seemsToRead reports whether a thread of a process, or of its descendants, sleeps as one does that waits for input.
// A program that has been sent nothing has no other way to show that it has started.
func seemsToRead(pid int) bool {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*")
	for _, thread := range threads {
		read := func(name string) []byte {
			text, _ := os.ReadFile(filepath.Join(thread, name)) // it may have ended
			return text
		}
		if bytes.Contains(read("stat"), []byte(") S ")) && waitsForInput.Match(read("wchan")) && bytes.Contains(read("stat"), []byte(") S ")) {
			return true
		}
		for _, child := range strings.Fields(string(read("children"))) {
			if pid, _ := strconv.Atoi(child); seemsToRead(pid) {
				return true
			}
		}
	}
	_, err := os.Stat("/proc/self")
	return err != nil
}
