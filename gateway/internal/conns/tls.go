package conns

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"
)

const (
	// tlsBytes covers the record buffers and keys of a connection.
	tlsBytes         = 48 << 10
	handshakeTimeout = 10 * time.Second
)

// secureConn bounds the handshake, which otherwise lasts as long as a stranger likes.
type secureConn struct {
	*tls.Conn
	shaken bool
}

func (c *secureConn) Read(p []byte) (int, error) {
	if !c.shaken {
		ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
		defer cancel()
		if err := c.HandshakeContext(ctx); err != nil {
			return 0, fmt.Errorf("TLS handshake: %v", err) // not wrapped: after a timeout here there is no reading on
		}
		c.shaken = true
	}
	return c.Conn.Read(p)
}
