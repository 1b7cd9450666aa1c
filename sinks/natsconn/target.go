// Package natsconn connects to NATS JetStream, for the sink, the source and skyline deltas.
//
// A connection is retried until it is closed. Nothing is buffered while it is down: a publish
// fails instead. No error or log line repeats the credentials of a URL.
package natsconn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

const (
	urlForm         = "write nats://HOST:PORT/SUBJECT"
	maxSubjectBytes = 1024 // a server drops a client whose control line is over 4 KiB
)

// Options is what a URL does not say.
type Options struct {
	TLS             *tls.Config // for nats+tls:// and tls://; nil trusts the system's roots
	CredentialsFile string      // a .creds file: a user's JWT and seed
	Log             zerolog.Logger
}

// Target is a subject on a broker.
type Target struct {
	Subject string // may hold wildcards

	hosts []string
	tls   bool
	log   zerolog.Logger
	login atomic.Pointer[login]
	conn  atomic.Pointer[Conn]
}

// Parse reads nats://[USER:PASSWORD@|TOKEN@]HOST[:PORT][,HOST[:PORT]…]/SUBJECT, without touching the network.
// The schemes nats+tls and tls ask for TLS.
func Parse(rawURL string, opts Options) (*Target, error) {
	t, l := &Target{log: opts.Log}, &login{tls: opts.TLS, file: opts.CredentialsFile}
	scheme, rest, _ := strings.Cut(rawURL, "://")
	switch strings.ToLower(scheme) {
	case "nats":
	case "nats+tls", "tls":
		t.tls = true
	default:
		return nil, errors.New("a NATS URL begins with nats://, nats+tls:// or tls://")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		parsed, err := url.Parse("nats://" + rest[:at] + "@host")
		if err != nil || parsed.User == nil || parsed.Host != "host" {
			return nil, errors.New("the credentials in the NATS URL cannot be read; percent-encode their special characters")
		}
		l.user, rest = parsed.User, rest[at+1:]
	}
	hosts, subject, _ := strings.Cut(rest, "/")
	for host := range strings.SplitSeq(hosts, ",") {
		address, ok := hostPort(host)
		if !ok {
			return nil, errors.New("the NATS URL has a missing or bad host or port; " + urlForm)
		}
		if !slices.Contains(t.hosts, address) {
			t.hosts = append(t.hosts, address)
		}
	}
	if err := checkSubject(subject); err != nil {
		return nil, err
	}
	t.Subject = subject
	if opts.CredentialsFile != "" {
		creds, err := os.ReadFile(opts.CredentialsFile)
		if err != nil {
			return nil, fmt.Errorf("--nats-creds: %w", err)
		}
		l.creds = string(creds)
	}
	t.login.Store(l)
	return t, nil
}

// String is the URL without its credentials.
func (t *Target) String() string {
	return t.scheme() + strings.Join(t.hosts, ",") + "/" + t.Subject
}

func (t *Target) scheme() string {
	if t.tls {
		return "tls://"
	}
	return "nats://"
}

func hostPort(host string) (string, bool) {
	parsed, err := url.Parse("nats://" + host)
	if err != nil || parsed.Host != host || parsed.Hostname() == "" {
		return "", false
	}
	if parsed.Port() == "" {
		return net.JoinHostPort(parsed.Hostname(), strconv.Itoa(nats.DefaultPort)), true
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	return host, err == nil && port > 0
}

func checkSubject(subject string) error {
	switch {
	case subject == "":
		return errors.New("the NATS URL has no subject; " + urlForm)
	case len(subject) > maxSubjectBytes:
		return fmt.Errorf("the NATS subject is over %d bytes; shorten it", maxSubjectBytes)
	case strings.ContainsAny(subject, "?#"):
		return errors.New("a NATS URL takes no parameters; " + urlForm)
	case strings.ContainsFunc(subject, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return errors.New("the NATS subject has a space or a control character; remove it")
	}
	tokens := strings.Split(subject, ".")
	for i, token := range tokens {
		wildcard := token == "*" || token == ">" && i == len(tokens)-1
		if token == "" || !wildcard && strings.ContainsAny(token, "*>") {
			return errors.New("a NATS subject is names joined by single dots; * stands for one whole name, and a last > for the rest")
		}
	}
	return nil
}
