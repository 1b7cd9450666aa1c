package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	patience     = 20 * time.Second // for the gateway to start, and to stop
	pollInterval = 20 * time.Millisecond
)

// gateway is a running `tidegate serve`.
type gateway struct {
	command *exec.Cmd
	exited  chan struct{}
}

func buildGateway(folder string) (path string, err error) {
	path = filepath.Join(folder, "tidegate")
	output, err := exec.Command("go", "build", "-o", path, "github.com/tidegate/tidegate/cmd/tidegate").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot build the gateway (run inside the repository, or pass -tidegate PATH): %w\n%s", err, output)
	}
	return path, nil
}

// startGateway returns once the gateway is ready, which does not depend on the job.
func startGateway(path, address, jobAddress string) (*gateway, error) {
	command := exec.Command(path, "serve", "--http", address, "--tcp", "off",
		"--sink", "http://"+jobAddress+"/job", "--deadline", deadline.String())
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the gateway: %w", err)
	}
	g := &gateway{command: command, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // the outcome is in command.ProcessState
		close(g.exited)
	}()
	for timeout := time.After(patience); !isReady(address); {
		select {
		case <-g.exited:
			return nil, fmt.Errorf("the gateway ended before it was ready: %s", command.ProcessState)
		case <-timeout:
			g.kill()
			return nil, fmt.Errorf("the gateway was not ready within %s", patience)
		case <-time.After(pollInterval):
		}
	}
	return g, nil
}

func isReady(address string) bool {
	reply, err := client.Get("http://" + address + "/readyz")
	if err != nil {
		return false
	}
	_ = reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// stop asks the gateway to deliver what is pending, and waits until it has.
func (g *gateway) stop() error {
	if err := g.command.Process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot send SIGTERM to the gateway: %w", err)
	}
	select {
	case <-g.exited:
	case <-time.After(patience):
		return errors.New("the gateway did not exit after SIGTERM")
	}
	if !g.command.ProcessState.Success() {
		return fmt.Errorf("the gateway failed: %s", g.command.ProcessState)
	}
	return nil
}

// kill does nothing to a gateway that has exited.
func (g *gateway) kill() {
	_ = g.command.Process.Kill()
	<-g.exited
}
