// Package stats is what a gateway reports of itself, as plain data.
package stats

import (
	"sync/atomic"

	"github.com/tidegate/tidegate/gateway/queries"
)

// Gateway is the answer of /v1/stats.
type Gateway struct {
	Received        uint64         `json:"received"`
	Invalid         uint64         `json:"invalid"`
	Rejected        uint64         `json:"rejected"`
	Connections     int            `json:"connections"`
	MaxConnections  int            `json:"max_connections"` // that are sure to fit
	MemoryBytes     int            `json:"memory_bytes"`
	MaxMemoryBytes  int            `json:"max_memory_bytes"`
	LogLinesDropped uint64         `json:"log_lines_dropped"`
	UDPDropped      uint64         `json:"udp_dropped"`
	RefusedRequests map[int]uint64 `json:"refused_requests,omitempty"` // by status
	Disk            *Disk          `json:"disk,omitempty"`
	Streams         []Stream       `json:"streams"`
	Sources         []Source       `json:"sources,omitempty"`
	Lanes           []Lane         `json:"lanes"`
	Queries         queries.Stats  `json:"queries"`

	Usage
}

// Stream is the part of the gateway's counts that is one stream's.
type Stream struct {
	Name         string `json:"name"`
	Received     uint64 `json:"received"`
	Invalid      uint64 `json:"invalid"`
	Rejected     uint64 `json:"rejected"`
	JournalBytes int64  `json:"journal_bytes"`
	Stuck        string `json:"stuck,omitempty"` // why it has long refused all records
}

// Source is how far the gateway is behind a broker.
type Source struct {
	Name        string  `json:"name"`
	Stream      string  `json:"stream"`
	LagMessages uint64  `json:"lag_messages"` // that the group has not acknowledged
	LagSeconds  float64 `json:"lag_seconds"`  // the age of the oldest that this gateway has read and not acknowledged
}

// Usage is the last reading of CPU and memory.
type Usage struct {
	CPUShare    float64 `json:"cpu_share"`    // of the cores that the process may use
	MemoryShare float64 `json:"memory_share"` // of the cap, without free segments
}

// Receipt is the answer to a request.
type Receipt struct {
	Accepted int         `json:"accepted"`
	Invalid  int         `json:"invalid"`
	Errors   []LineError `json:"errors"` // the first few
}

// LineError says why a line was no record.
type LineError struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// Disk describes the data folder, with all its journals, since this start.
type Disk struct {
	Bytes       int64       `json:"bytes"`
	MaxBytes    int64       `json:"max_bytes"`
	Segments    int         `json:"segments"`
	Syncs       uint64      `json:"syncs"`
	Failures    uint64      `json:"failures"`
	Damaged     uint64      `json:"damaged"` // pieces that were set aside
	TornTails   uint64      `json:"torn_tails"`
	Failing     bool        `json:"failing"` // requests get 503
	Checkpoints Checkpoints `json:"checkpoints"`
}

// Checkpoints describe checkpoints and their timing.
type Checkpoints struct {
	Taken            uint64             `json:"taken"`
	Failed           uint64             `json:"failed"`
	PredictedSeconds float64            `json:"predicted_seconds"` // for the last one
	ActualSeconds    float64            `json:"actual_seconds"`
	IntervalSeconds  float64            `json:"interval_seconds"`
	TimeoutSeconds   float64            `json:"timeout_seconds"`
	Model            string             `json:"model"` // "simple" or "forest"
	Importances      map[string]float64 `json:"importances"`
	RecoverySeconds  float64            `json:"recovery_seconds"` // of this start
}

// StoredLane is what a data folder holds for a lane.
type StoredLane struct {
	Name       string   `json:"name"`
	From       []string `json:"from"`
	Processed  uint64   `json:"processed"`
	Shed       uint64   `json:"shed"`
	Pending    uint64   `json:"pending"`
	StateBytes uint64   `json:"state_bytes"` // of its processor's snapshot
}

// Program is what metrics say of the program around a gateway or a coordinator. Both fields may be empty.
type Program struct {
	Version       string
	FailedReloads *atomic.Uint64
}
