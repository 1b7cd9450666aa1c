// Package identity tells whether a client's TLS settings have changed.
package identity

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"slices"
)

// Same compares the certificates that are shown and trusted. Either may be nil.
func Same(a, b *tls.Config) bool {
	a, b = cmp.Or(a, new(tls.Config)), cmp.Or(b, new(tls.Config))
	return a.RootCAs.Equal(b.RootCAs) && slices.EqualFunc(a.Certificates, b.Certificates, func(a, b tls.Certificate) bool {
		return slices.EqualFunc(a.Certificate, b.Certificate, bytes.Equal)
	})
}
