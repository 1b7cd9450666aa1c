package console

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// maxHeldBytes is how much of a line waits for its end.
const maxHeldBytes = 1 << 20

// shared is a stream that several write to.
type shared struct {
	mu         sync.Mutex
	unfinished *turn // the writer whose last line has no end yet
}

var stdout shared

// turn is one writer of a shared stream.
type turn struct {
	*shared
	to io.Writer
}

// Out returns a writer of whole lines to standard output.
func Out() io.Writer { return &turn{&stdout, os.Stdout} }

func (t *turn) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unfinished != nil && t.unfinished != t {
		if _, err := io.WriteString(t.to, "\n"); err != nil {
			return 0, err
		}
		t.unfinished = nil
	}
	n, err := t.to.Write(p)
	if n > 0 && p[n-1] == '\n' {
		t.unfinished = nil
	} else if n > 0 {
		t.unfinished = t
	}
	return n, err
}

// CopyLines writes all that it reads, until either fails, and ends each write at the end of a line if it can.
func CopyLines(to io.Writer, from io.Reader) {
	var held []byte
	piece := make([]byte, 32<<10)
	for {
		n, err := from.Read(piece)
		held = append(held, piece[:n]...)
		ready := 0
		if err != nil || len(held) >= maxHeldBytes {
			ready = len(held)
		}
		if last := bytes.LastIndexByte(piece[:n], '\n'); last >= 0 && err == nil {
			ready = len(held) - n + last + 1
		}
		if ready > 0 {
			if _, err := to.Write(held[:ready]); err != nil {
				return
			}
			held = append(held[:0], held[ready:]...)
		}
		if err != nil {
			return
		}
	}
}
