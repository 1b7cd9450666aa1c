package execsink

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// signalGroup can only kill, and only the child itself.
func signalGroup(leader *os.Process, signal syscall.Signal) { _ = leader.Signal(signal) }
