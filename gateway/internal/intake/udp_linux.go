package intake

import (
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

func droppedBy(socket *net.UDPConn) (count uint64, known bool) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, false
	}
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_ = raw.Control(func(fd uintptr) { // it fails once the socket is closed
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		known = errno == 0
	})
	return uint64(info[unix.SK_MEMINFO_DROPS]), known
}
