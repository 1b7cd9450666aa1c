// Package access decides who may connect and what they may do.
package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
)

// Files say where the rules are. Each may be empty.
type Files struct {
	TokenFile    string
	CertFile     string
	KeyFile      string
	ClientCAFile string
	AllowedHosts []string
}

// Rules are the contents of Files at one time.
type Rules struct {
	tokens        []token
	limitsStreams bool // some token does
	certificate   *tls.Certificate
	clientCAs     *x509.CertPool
	allowedHosts  []string
}

// Load reads the files. Its errors hold nothing of their contents. streams are those that a token can name.
func Load(files Files, streams ...string) (rules *Rules, err error) {
	rules = &Rules{allowedHosts: files.AllowedHosts}
	switch {
	case (files.CertFile == "") != (files.KeyFile == ""):
		return nil, errors.New("--tls-cert and --tls-key go together")
	case files.ClientCAFile != "" && files.CertFile == "":
		return nil, errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	}
	if files.TokenFile != "" {
		if rules.tokens, err = readTokens(files.TokenFile, streams); err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		rules.limitsStreams = slices.ContainsFunc(rules.tokens, func(t token) bool { return len(t.streams) > 0 })
	}
	if files.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must be a matching pair of PEM files: %w", err)
		}
		rules.certificate = &certificate
	}
	if files.ClientCAFile != "" {
		text, err := os.ReadFile(files.ClientCAFile)
		if rules.clientCAs = x509.NewCertPool(); !rules.clientCAs.AppendCertsFromPEM(text) {
			return nil, errors.Join(fmt.Errorf("--tls-client-ca %s holds no PEM certificate", files.ClientCAFile), err)
		}
	}
	return rules, nil
}

// Guard holds the rules in force.
type Guard struct {
	rules   atomic.Pointer[Rules]
	streams []string
}

// NewGuard loads the first rules.
func NewGuard(files Files, streams ...string) (*Guard, error) {
	rules, err := Load(files, streams...)
	g := &Guard{streams: streams}
	g.rules.Store(rules)
	return g, err
}

// Reload applies new rules to each further request and handshake. After an error, the old ones stay.
func (g *Guard) Reload(files Files) error {
	rules, err := Load(files, g.streams...)
	if err != nil {
		return err
	}
	// A slip in a file must not open a running gateway.
	old := g.rules.Load()
	if (rules.certificate == nil) != (old.certificate == nil) || old.tokens != nil && rules.tokens == nil || old.clientCAs != nil && rules.clientCAs == nil {
		return errors.New("turning TLS on or off, or tokens or client certificates off, needs a restart")
	}
	g.rules.Store(rules)
	return nil
}

// Protocol is what a listener speaks.
type Protocol int

// The protocols.
const (
	HTTP Protocol = iota
	TCP
)

// TLS is the settings for a listener, or nil without a certificate.
func (g *Guard) TLS(protocol Protocol) *tls.Config {
	if g.rules.Load().certificate == nil {
		return nil
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		rules := g.rules.Load()
		// A TCP sender never reads. A ticket left unread would turn its close into a reset, which drops what it has yet to send.
		config := &tls.Config{Certificates: []tls.Certificate{*rules.certificate}, SessionTicketsDisabled: protocol == TCP}
		if config.ClientCAs = rules.clientCAs; config.ClientCAs != nil && protocol == TCP {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		} else if config.ClientCAs != nil {
			config.ClientAuth = tls.VerifyClientCertIfGiven // probes have none
		}
		return config, nil
	}}
}

// Exposed reports whether other machines can use a listener freely.
func (g *Guard) Exposed(addr string, anonymous bool) bool {
	host, _, err := net.SplitHostPort(addr)
	rules := g.rules.Load()
	return err == nil && !net.ParseIP(host).IsLoopback() && rules.clientCAs == nil && (anonymous || rules.tokens == nil)
}
