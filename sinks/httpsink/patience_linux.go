package httpsink

import (
	"net"

	"golang.org/x/sys/unix"
)

// retransmits reports whether the kernel's last try to send timed out.
func retransmits(conn net.Conn) (yes bool) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
				yes = err == nil && info.Retransmits > 0
			})
		}
	}
	return yes
}
