package conns

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheLastReadDeadlineCounts(t *testing.T) {
	const none, hangUp = 0, time.Hour
	for _, deadlines := range [][]time.Duration{{5}, {5, 9}, {9, 5}, {5, 9, 7}, {5, none}, {5, none, 3}, {none, 5, 5}} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			conn, start := &lazyConn{Conn: near}, time.Now()
			defer time.AfterFunc(hangUp, func() { _ = far.Close() }).Stop()
			want := hangUp
			for _, after := range deadlines {
				var deadline time.Time
				if want = hangUp; after != none {
					deadline, want = start.Add(after), after
				}
				_ = conn.SetDeadline(deadline)
			}
			_, err := conn.Read(make([]byte, 1))
			if got := time.Since(start); got != want || errors.Is(err, os.ErrDeadlineExceeded) != (want != hangUp) {
				t.Errorf("with %v, the read ended after %v with %v", deadlines, got, err)
			}
		})
	}
}
