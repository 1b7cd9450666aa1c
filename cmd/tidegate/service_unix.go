//go:build unix

package main

import (
	"net"

	"github.com/coreos/go-systemd/v22/activation"
)

func activatedSockets() (sockets []socket, _ error) {
	for _, file := range activation.Files(true) {
		listener, err := net.FileListener(file)
		if err != nil || listener.Addr().Network() != "tcp" {
			return nil, usagef("the activated socket %s is no TCP listener; use ListenStream= with a port, and Accept=no", file.Name())
		}
		sockets = append(sockets, socket{listener, file.Name()})
		_ = file.Close() // the listener has a copy
	}
	return sockets, nil
}
