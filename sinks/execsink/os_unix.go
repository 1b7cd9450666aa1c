//go:build unix

package execsink

import (
	"os"
	"syscall"
)

// signalGroup reaches the commands of a shell too. The group's id is the child's own.
func signalGroup(leader *os.Process, signal syscall.Signal) {
	if syscall.Kill(-leader.Pid, signal) != nil {
		_ = leader.Signal(signal)
	}
}
