package main

import (
	"encoding/json"
	"net"
	"net/http"
	"sync"
	"time"
)

const workPerRecord = time.Millisecond

// job is the program being protected. It needs no queue of its own.
type job struct {
	server http.Server

	mutex sync.Mutex
	done  map[int]bool // by id, since a batch may be delivered twice
}

func startJob(address string) (*job, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	j := &job{done: map[int]bool{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /job", j.handleBatch)
	j.server.Handler = routes
	go func() { _ = j.server.Serve(listener) }()
	return j, nil
}

// handleBatch answers only when the work is done: that is how the gateway learns the job's pace.
func (j *job) handleBatch(w http.ResponseWriter, r *http.Request) {
	for records := json.NewDecoder(r.Body); records.More(); {
		var record struct{ ID int }
		if err := records.Decode(&record); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		time.Sleep(workPerRecord)
		j.mutex.Lock()
		j.done[record.ID] = true
		j.mutex.Unlock()
	}
	w.WriteHeader(http.StatusNoContent)
}

func (j *job) received() int {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return len(j.done)
}

// stop need not wait for requests: the gateway has exited by then.
func (j *job) stop() { _ = j.server.Close() }
