//go:build !linux

package intake

import "net"

func droppedBy(*net.UDPConn) (count uint64, known bool) { return 0, false }
