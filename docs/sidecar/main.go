// Sidecar runs a small job with the gateway in front of it. The job starts late
// and stops last, and still gets every record. Run it inside the repository:
//
//	go run ./docs/sidecar
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	deadline       = 3 * time.Second
	jobStartsAfter = 500 * time.Millisecond
	recordsPerPost = 100
)

var client = &http.Client{Timeout: 10 * time.Second}

func main() {
	gatewayPath := flag.String("tidegate", "", "`path` of the tidegate program (default: build ./cmd/tidegate)")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*gatewayPath, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// run tells the story to out. With an empty gatewayPath it builds the gateway first.
func run(gatewayPath string, out io.Writer) error {
	say := log.New(out, "", 0).Printf
	if gatewayPath == "" {
		folder, err := os.MkdirTemp("", "tidegate-sidecar")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(folder) }()
		if gatewayPath, err = buildGateway(folder); err != nil {
			return err
		}
	}
	gatewayAddress, jobAddress, err := freeAddresses()
	if err != nil {
		return err
	}

	gateway, err := startGateway(gatewayPath, gatewayAddress, jobAddress)
	if err != nil {
		return err
	}
	defer gateway.kill()
	say("1. the gateway is ready")

	if err := send(gatewayAddress, 0); err != nil {
		return err
	}
	say("2. sent %d records while the job is down", recordsPerPost)

	time.Sleep(jobStartsAfter) // a real job would be loading
	job, err := startJob(jobAddress)
	if err != nil {
		return err
	}
	defer job.stop()
	say("3. the job is up")

	if err := send(gatewayAddress, recordsPerPost); err != nil {
		return err
	}
	say("4. sent %d more", recordsPerPost)

	if err := gateway.stop(); err != nil {
		return err
	}
	say("5. the gateway exited with status 0")

	job.stop()
	say("6. the job stopped")

	sent, received := 2*recordsPerPost, job.received()
	say("sent %d, received %d", sent, received)
	if received != sent {
		return errors.New("records are missing: the gateway's final ledger says why")
	}
	return nil
}

// send posts records numbered from firstID.
func send(gatewayAddress string, firstID int) error {
	var lines []byte
	for i := range recordsPerPost {
		lines = fmt.Appendf(lines, "{\"id\":%d}\n", firstID+i)
	}
	reply, err := client.Post("http://"+gatewayAddress+"/v1/ingest", "application/x-ndjson", bytes.NewReader(lines))
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusAccepted {
		err = fmt.Errorf("the gateway answered %s", reply.Status)
	}
	return errors.Join(err, reply.Body.Close())
}

// freeAddresses finds two unused loopback ports. A deployment has fixed ones.
func freeAddresses() (gateway, job string, err error) {
	var addresses [2]string
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", "", err
		}
		defer func() { _ = listener.Close() }() // held until both are chosen, so that they differ
		addresses[i] = listener.Addr().String()
	}
	return addresses[0], addresses[1], nil
}
