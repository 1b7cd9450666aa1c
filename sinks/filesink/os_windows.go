package filesink

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

func waitOnWrites(*os.File) {}

// isDeleted is false, since a file that is open cannot be deleted.
func isDeleted(*os.File) bool { return false }
