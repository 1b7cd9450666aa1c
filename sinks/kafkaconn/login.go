package kafkaconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/tidegate/tidegate/sinks/internal/identity"
)

// login is how a client proves who it is. The sockets that were made with it end with it.
type login struct {
	sasl        sasl.Mechanism // nil for none
	credentials string
	tls         *tls.Config
	life        context.Context
	end         context.CancelFunc
}

func newLogin(a address, secure *tls.Config) *login {
	l := &login{sasl: a.login, credentials: a.credentials, tls: secure}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// TakeCredentials logs in as another Conn to the same topic would, if that is a change and by the same mechanism.
func (c *Conn) TakeCredentials(from *Conn) {
	ours, theirs := c.address, from.address
	if !slices.Equal(ours.brokers, theirs.brokers) || ours.topic != theirs.topic || ours.tls != theirs.tls || ours.mechanism() != theirs.mechanism() {
		return
	}
	old, fresh := c.login.Load(), newLogin(theirs, from.options.TLS)
	if old.credentials != fresh.credentials || !identity.Same(old.tls, fresh.tls) {
		c.login.Swap(fresh).end()
	}
}

func (a address) mechanism() string {
	if a.login == nil {
		return ""
	}
	return a.login.Name()
}

// currentSASL is the mechanism of a Conn's latest login.
type currentSASL struct{ conn *Conn }

func (m currentSASL) Name() string { return m.conn.address.mechanism() }

func (m currentSASL) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	return m.conn.login.Load().sasl.Authenticate(ctx, host)
}

func (c *Conn) dial(ctx context.Context, network, host string) (net.Conn, error) {
	l, plain := c.login.Load(), &net.Dialer{Timeout: dialTimeout}
	dial := plain.DialContext
	if c.address.tls {
		dial = (&tls.Dialer{NetDialer: plain, Config: cmp.Or(l.tls, &tls.Config{MinVersion: tls.VersionTLS12})}).DialContext
	}
	conn, err := dial(ctx, network, host)
	if err != nil {
		return nil, err
	}
	return socket{conn, context.AfterFunc(l.life, func() { _ = conn.Close() })}, nil
}

type socket struct {
	net.Conn
	unwatch func() bool
}

func (s socket) Close() error {
	s.unwatch()
	return s.Conn.Close()
}
