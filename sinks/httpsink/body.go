package httpsink

import (
	"errors"
	"io"
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
)

// maxReplays stops a batch that makes the job hang up from being sent down every pooled connection.
const maxReplays = 2

var errLoanEnded = errors.New("the call has ended")

// loan is the transport's access to a batch. The transport may go on reading
// after a call has returned, when the ring has reused the memory.
type loan struct {
	mutex   sync.Mutex
	runs    []ringbuf.Run // nil once ended
	replays int

	// arrayOfBytes is the size of the runs if they are to be read as a JSON array, or else 0.
	arrayOfBytes int
}

func (l *loan) open() io.ReadCloser {
	if l.arrayOfBytes > 0 {
		return &arrayBody{body: body{loan: l}, leftBytes: l.arrayOfBytes}
	}
	return &body{loan: l}
}

// end waits for a read in progress, which is only a copy, and fails later ones.
func (l *loan) end() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.runs = nil
}

// replay gives the body anew, after a pooled connection turned out to be closed.
func (l *loan) replay() (io.ReadCloser, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.replays++; l.replays > maxReplays {
		return nil, errHungUp
	}
	return l.open(), nil
}

// body reads a loan's runs in order.
type body struct {
	loan        *loan
	run, offset int
}

func (b *body) Read(buffer []byte) (filled int, err error) {
	b.loan.mutex.Lock()
	defer b.loan.mutex.Unlock()
	if b.loan.runs == nil {
		return 0, errLoanEnded
	}
	for ; b.run < len(b.loan.runs); b.run, b.offset = b.run+1, 0 {
		rest := b.loan.runs[b.run].Lines[b.offset:]
		copied := copy(buffer[filled:], rest)
		filled, b.offset = filled+copied, b.offset+copied
		if copied < len(rest) {
			return filled, nil
		}
	}
	return filled, io.EOF
}

func (b *body) Close() error { return nil }
