package httpsink

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/tidegate/tidegate/sinks"
)

const (
	maxIdleConnections = 600
	maxReplyBytes      = 64 << 10
	idleTimeout        = 90 * time.Second
	// connectTimeout is needed because net/http goes on dialling after the call that asked has ended.
	connectTimeout = 30 * time.Second
	// net/http keeps a busy connection for ever, and would never see a new address or replica.
	linkLife = 3 * time.Minute
)

// link is a set of connections, and what requests on them share.
type link struct {
	template  *http.Request
	secure    *tls.Config
	transport *http.Transport
	patience  patience
	renewAt   time.Time
}

func newLink(template *http.Request, secure *tls.Config, p patience) *link {
	return &link{template: template, secure: secure, patience: p, transport: p.transport(secure), renewAt: time.Now().Add(linkLife)}
}

func (l *link) destination() string { return sinks.WithoutCredentials(l.template.URL.String()) }

// currentLink replaces one that has grown old. Calls under way finish on it.
func (s *Sink) currentLink() *link {
	if old := s.link.Load(); time.Now().After(old.renewAt) && s.link.CompareAndSwap(old, newLink(old.template, old.secure, old.patience)) {
		old.transport.CloseIdleConnections()
	}
	return s.link.Load()
}

// NewTransport makes connections as a sink does, for others that call a remote job. secure may be nil.
func NewTransport(secure *tls.Config) *http.Transport { return usualPatience.transport(secure) }

func (p patience) transport(secure *tls.Config) *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: p.quiet, Interval: time.Second, Count: p.probes}}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		OnProxyConnectResponse: checkTunnel,
		DialContext:            dialer.DialContext,
		TLSClientConfig:        secure.Clone(), // the transport adds to it
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: p.quiet, PingTimeout: p.probing()},
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}
}
