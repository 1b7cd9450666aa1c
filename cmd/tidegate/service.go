package main

import (
	"net"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"
)

// socket is one that the service manager has opened.
type socket struct {
	net.Listener
	name string
}

// port is an address of the settings, and the name that a socket unit can give it.
type port struct {
	name     string
	addr     *string
	mentions []string // other settings that may name it by its address
}

func (p port) moveTo(addr string) {
	if i := slices.Index(p.mentions, *p.addr); i >= 0 {
		p.mentions[i] = addr
	}
	*p.addr = addr
}

// assignSockets points each port at its socket: by name, else by port number, else in order.
func assignSockets(sockets []socket, ports []port) (listeners []net.Listener, _ error) {
	sockets, ports = slices.Clone(sockets), slices.Clone(ports)
	for i, s := range sockets {
		named := slices.ContainsFunc(ports, func(p port) bool { return p.name == s.name })
		if named && slices.ContainsFunc(sockets[:i], func(other socket) bool { return other.name == s.name }) || !named && strings.HasPrefix(s.name, "tcp-") && !strings.HasSuffix(s.name, ".socket") {
			return nil, usagef("no listener is left for the activated socket named %q; give each a FileDescriptorName= of its own: http, tcp or tcp-STREAM", s.name)
		}
	}
	for _, belongs := range []func(socket, port) bool{
		func(s socket, p port) bool { return s.name == p.name },
		func(s socket, p port) bool { return portNumber(s.Addr().String()) == portNumber(*p.addr) },
		func(_ socket, p port) bool { return *p.addr != "" },
	} {
		sockets = slices.DeleteFunc(sockets, func(s socket) bool {
			i := slices.IndexFunc(ports, func(p port) bool { return belongs(s, p) })
			if i >= 0 {
				ports[i].moveTo(s.Addr().String())
				listeners = append(listeners, s.Listener)
				ports = slices.Delete(ports, i, i+1)
			}
			return i >= 0
		})
	}
	if len(sockets) > 0 {
		return nil, usagef("no listener is left for the activated socket %s; remove it from the socket unit, or add a --tcp", sockets[0].Addr())
	}
	return listeners, nil
}

func portNumber(addr string) string {
	_, number, _ := net.SplitHostPort(addr)
	return number
}

// useActivatedSockets takes the sockets that the service manager has passed, if any.
func useActivatedSockets(ports ...port) ([]net.Listener, error) {
	sockets, err := activatedSockets()
	if err != nil {
		return nil, err
	}
	return assignSockets(sockets, ports)
}

// notifyManager tells systemd, if that has started the process, of its state.
func notifyManager(state string) {
	_, _ = daemon.SdNotify(false, state) // a manager that does not hear it says so itself
}
