package execsink

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// shrinkPipe leaves one page, the least there can be, for confirmed records to wait in.
func shrinkPipe(pipe *os.File) {
	control(pipe, func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, os.Getpagesize()) })
}

// unreadBytes is what waits in the pipe, or 0 if that is unknown.
func unreadBytes(pipe *os.File) int {
	var unread uint32
	control(pipe, func(fd uintptr) { unread, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	return int(unread)
}

// control avoids File.Fd, after which Close may not interrupt a write.
func control(file *os.File, use func(fd uintptr)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(use)
	}
}
