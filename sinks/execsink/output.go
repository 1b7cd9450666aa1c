package execsink

import (
	"io"
	"os"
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
