//go:build !linux

package httpsink

import "net"

// retransmits is unknown here, so --sink-timeout ends such a call.
func retransmits(net.Conn) bool { return false }
