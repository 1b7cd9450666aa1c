package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	"github.com/tidegate/tidegate/gateway"
)

func declareAccess(f *flagSet, access *gateway.Access) {
	f.category = "Access"
	f.path(&access.TokenFile, "token-file", "require a bearer token from `FILE`: one a line, followed by 'ingest' if it may only send, and by any streams that it is limited to")
	f.path(&access.CertFile, "tls-cert", "serve TLS with the PEM certificate in `FILE`")
	f.path(&access.KeyFile, "tls-key", "the certificate's PEM key is in `FILE`")
	f.path(&access.ClientCAFile, "tls-client-ca", "require client certificates signed by a CA in `FILE`")
	f.list(&access.AllowedHosts, "allow-host", "let browsers use `NAME` for this host when there is neither a token nor TLS")
}

// clientSettings are for connections that the gateway makes itself.
type clientSettings struct{ caFile, certFile, keyFile, natsCreds string }

func (s *clientSettings) declare(f *flagSet) {
	f.path(&s.natsCreds, "nats-creds", "log in to NATS with the credentials in `FILE`")
	s.declareTLS(f, "sinks, sources and upstream")
}

func (s *clientSettings) declareTLS(f *flagSet, peers string) {
	f.path(&s.caFile, "ca-file", "also trust the PEM certificates in `FILE` for "+peers)
	f.path(&s.certFile, "client-cert", "show the PEM certificate in `FILE` to "+peers)
	f.path(&s.keyFile, "client-key", "that certificate's PEM key is in `FILE`")
}

func (s clientSettings) tls() (*tls.Config, error) {
	config := new(tls.Config)
	if s.caFile != "" {
		text, err := os.ReadFile(s.caFile)
		if err != nil {
			return nil, usagef("--ca-file: %v", err)
		}
		system, _ := x509.SystemCertPool() // a bare container has none
		if config.RootCAs = cmp.Or(system, x509.NewCertPool()); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, usagef("--ca-file %s holds no PEM certificate", s.caFile)
		}
	}
	if s.certFile != "" || s.keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return nil, usagef("--client-cert and --client-key must be a matching pair of PEM files: %v", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// readToken reads the first word of a file. No path means no token.
func readToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '#' {
			return words[0], nil
		}
	}
	return "", fmt.Errorf("%s holds no token", path)
}
