package execsink

import (
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tidegate/tidegate/sinks/console"
)

// passLines returns a pipe for a child's output, which goes on in whole lines until its last writer has closed it.
func (s *Sink) passLines(to io.Writer) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.copiers.Go(func() {
		console.CopyLines(to, ours)
		_ = ours.Close()
	})
	return theirs, nil
}

// awaitOutput gives the children's last lines time to pass. Their own children may keep the pipes open.
func (s *Sink) awaitOutput() {
	passed := make(chan struct{})
	go func() {
		s.copiers.Wait()
		close(passed)
	}()
	select {
	case <-passed:
	case <-time.After(s.grace):
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keptBytes = 1 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, p[max(len(p)-keptBytes, 0):]...)
	t.text = t.text[max(len(t.text)-keptBytes, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.TrimSpace(string(t.text))
}
