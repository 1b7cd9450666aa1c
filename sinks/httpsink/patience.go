package httpsink

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// patience says when a silent connection is dead: it is tested after quiet, and given up after so many probes, a second apart.
type patience struct {
	quiet  time.Duration
	probes int
}

var usualPatience = patience{quiet: 3 * time.Second, probes: 4}

func (p patience) probing() time.Duration { return time.Duration(p.probes) * time.Second }

// watch closes a connection whose data goes unacknowledged, until ctx ends. TCP sends no keep-alive then, and retries for many minutes.
// TCP_USER_TIMEOUT would also cut off a job that is only slow to read.
func (p patience) watch(ctx context.Context, conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	go func() {
		probe := time.NewTicker(time.Second)
		defer probe.Stop()
		for since := time.Now(); time.Since(since) < p.quiet+p.probing(); {
			select {
			case <-ctx.Done():
				return
			case <-probe.C:
			}
			if !retransmits(conn) {
				since = time.Now()
			}
		}
		_ = conn.Close()
	}()
}
