package natsconn

import (
	"cmp"
	"crypto/tls"
	"net/url"

	"github.com/nats-io/nats.go"

	"github.com/tidegate/tidegate/sinks/internal/identity"
)

// login is how a target proves who it is.
type login struct {
	user        *url.Userinfo
	tls         *tls.Config
	file, creds string // the path of a .creds file, and what it held
}

// TakeCredentials makes the target log in as another to the same subject does. If that is a change, its last connection is made anew.
func (t *Target) TakeCredentials(from *Target) {
	if from.String() != t.String() {
		return
	}
	fresh := from.login.Load()
	old := t.login.Swap(fresh)
	if old.user.String() == fresh.user.String() && old.file == fresh.file && old.creds == fresh.creds && identity.Same(old.tls, fresh.tls) {
		return
	}
	if conn := t.conn.Load(); conn != nil {
		go conn.JetStream().Conn().Close() // it may wait for a dial
	}
}

func (t *Target) access() (options []nats.Option) {
	l := t.login.Load()
	if t.tls {
		options = append(options, nats.Secure(cmp.Or(l.tls, &tls.Config{MinVersion: tls.VersionTLS12})))
	}
	if l.file != "" {
		options = append(options, nats.UserCredentials(l.file))
	}
	if password, ok := l.user.Password(); ok {
		options = append(options, nats.UserInfo(l.user.Username(), password))
	} else if l.user != nil {
		options = append(options, nats.Token(l.user.Username()))
	}
	return options
}
