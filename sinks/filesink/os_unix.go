//go:build unix

package filesink

import (
	"errors"
	"os"
	"syscall"
	"time"
)

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// waitOnWrites makes a pipe block where Go does not poll it, as on macOS.
func waitOnWrites(pipe *os.File) {
	if errors.Is(pipe.SetWriteDeadline(time.Time{}), os.ErrNoDeadline) {
		_ = syscall.SetNonblock(int(pipe.Fd()), false)
	}
}

func isDeleted(file *os.File) bool {
	var status syscall.Stat_t
	return syscall.Fstat(int(file.Fd()), &status) != nil || status.Nlink == 0
}
