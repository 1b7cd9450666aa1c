package intake

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/ringbuf"
)

// burstyConn gives each burst in reads as large as are asked for, and then times out once.
type burstyConn struct {
	net.Conn
	bursts  []string
	onPause func()
}

func (c *burstyConn) Read(p []byte) (int, error) {
	switch {
	case len(c.bursts) == 1 && c.bursts[0] == "":
		return 0, io.EOF
	case c.bursts[0] == "":
		c.bursts = c.bursts[1:]
		c.onPause()
		return 0, os.ErrDeadlineExceeded
	}
	n := copy(p, c.bursts[0])
	c.bursts[0] = c.bursts[0][n:]
	return n, nil
}

func (*burstyConn) SetReadDeadline(time.Time) error { return nil }
func (*burstyConn) RemoteAddr() net.Addr            { return &net.TCPAddr{} }
func (*burstyConn) Close() error                    { return nil }

func TestAFullReadMayEndAnywhereInALine(t *testing.T) {
	const width, length = 19, smallReadBytes + ringbuf.SegmentBytes // a line, and two full reads
	guard, err := access.NewGuard(access.Files{})
	if err != nil {
		t.Fatal(err)
	}
	var lines strings.Builder
	for n := 0; lines.Len() < 3*length; n++ {
		fmt.Fprintf(&lines, "{\"n\":%d,\"o\":{}}\n", 10_000+n)
	}
	for shift := range width {
		for _, resumes := range []bool{true, false} {
			c, text := newCollector(t), strings.Repeat("\n", shift)+lines.String()
			first := text[:length]
			ended := strings.Count(first, "}}")
			conn := &burstyConn{bursts: []string{first}, onPause: func() {
				if got := c.lane.Stats().Received; got != uint64(ended) {
					t.Fatalf("%d of %d records are in while the sender pauses after %q", got, ended, first[length-width:])
				}
			}}
			want := lines.String()[:ended*width]
			if resumes {
				conn.bursts, want = append(conn.bursts, text[length:]), lines.String()
			}
			server := &Listener{to: c.target, door: &access.Door{Guard: guard}, stopping: t.Context()}
			(&tcpSender{in: c.Intake, server: server, conn: conn, pass: server.door.NewPass()}).serve()
			cutOff := !resumes && !strings.HasSuffix(strings.TrimSpace(first), "}}")
			if got := c.records(); got != want || cutOff != (c.target.Standing().Invalid == 1) || c.UsedBytes() > 0 {
				t.Fatalf("after %q: %d bytes of %d, %+v, %d bytes claimed", first[length-width:], len(got), len(want), c.target.Standing(), c.UsedBytes())
			}
		}
	}
}
