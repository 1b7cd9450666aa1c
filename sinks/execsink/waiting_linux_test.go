package execsink

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Looking without a pause keeps the processor busy, and catches the moment after each sleep begins.
func TestAProgramThatHasJustFallenAsleepDoesNotSeemToRead(t *testing.T) {
	for range 20 {
		sleeper := exec.CommandContext(t.Context(), "sleep", "60")
		if err := sleeper.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = sleeper.Wait() })
		process := "/proc/" + strconv.Itoa(sleeper.Process.Pid)
		for asleep := false; !asleep; {
			asleep = strings.Contains(readProc(process, "stat"), ") S ")
			if hidesWaits(process) {
				t.Skip("this kernel does not say what a thread waits for")
			}
			if seemsToRead(sleeper.Process.Pid) {
				t.Fatal("it was taken for started")
			}
		}
	}
}
