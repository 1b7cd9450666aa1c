package httpsink

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

const (
	maxIdleConnections = 600
	maxReplyBytes      = 64 << 10
	idleTimeout        = 90 * time.Second
	// connectTimeout is needed because net/http goes on dialling after the call that asked has ended.
	connectTimeout = 30 * time.Second
	// A connection is tested after this much silence, and is dead after so many probes, a second apart, or as long a wait for a ping.
	quietTime, deadProbes = 3 * time.Second, 4
	// net/http keeps a busy connection for ever, and would never see a new address or replica.
	linkLife = 3 * time.Minute
)

// link is a set of connections, and what requests on them share.
type link struct {
	template  *http.Request
	secure    *tls.Config
	transport *http.Transport
	renewAt   time.Time
}

func newLink(template *http.Request, secure *tls.Config) *link {
	return &link{template: template, secure: secure, transport: NewTransport(secure), renewAt: time.Now().Add(linkLife)}
}

// currentLink replaces one that has grown old. Calls under way finish on it.
func (s *Sink) currentLink() *link {
	if old := s.link.Load(); time.Now().After(old.renewAt) && s.link.CompareAndSwap(old, newLink(old.template, old.secure)) {
		old.transport.CloseIdleConnections()
	}
	return s.link.Load()
}

// NewTransport makes connections as a sink does, for others that call a remote job. secure may be nil.
func NewTransport(secure *tls.Config) *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: quietTime, Interval: time.Second, Count: deadProbes}}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		OnProxyConnectResponse: checkTunnel,
		DialContext:            dialer.DialContext,
		TLSClientConfig:        secure.Clone(), // the transport adds to it
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: quietTime, PingTimeout: deadProbes * time.Second},
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}
}
