package stats

import "time"

// Diagnosis is the answer of /v1/diagnosis.
type Diagnosis struct {
	Started  time.Time `json:"started"` // this run
	At       time.Time `json:"at"`
	Summary  Summary   `json:"summary"`
	Findings []Finding `json:"findings"`        // the open ones, then those that have ended; the worst first in each
	Lanes    []Lane    `json:"lanes,omitempty"` // at the same reading, so that their counts agree
}

// Summary is the state in one sentence: State, then Detail.
type Summary struct {
	Tone   string `json:"tone"` // good, idle, warn or bad
	State  string `json:"state"`
	Detail string `json:"detail"`
}

// Severity says whether a finding fails a health check while it is open.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error" // records are lost, or cannot be delivered or stored
	SeverityWarning Severity = "warning"
)

// Finding is one episode of trouble.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Lane     string   `json:"lane,omitempty"`
	Label    string   `json:"label,omitempty"`  // of the lane, if it has one
	Source   string   `json:"source,omitempty"` // a broker, a stream or a site

	Began time.Time  `json:"began"`
	Ended *time.Time `json:"ended"` // null while it is open

	Records uint64 `json:"records"` // that were affected
	Lost    uint64 `json:"lost"`    // of those

	Cause     string    `json:"cause"`
	Remedy    string    `json:"remedy"`
	Suggested Suggested `json:"suggested"`
	Text      string    `json:"text"` // all of it, for people
}

// Suggested is the numbers in a remedy. The others are 0.
type Suggested struct {
	DeadlineSeconds float64 `json:"deadline_seconds,omitzero"`
	CapacityFactor  float64 `json:"capacity_factor,omitzero"`
	CapacityRate    float64 `json:"capacity_rate,omitzero"`
	MaxMemoryBytes  int     `json:"max_memory_bytes,omitzero"`
	MaxDiskBytes    int     `json:"max_disk_bytes,omitzero"`
	LatenessSeconds float64 `json:"lateness_seconds,omitzero"`
	MaxAgeSeconds   float64 `json:"max_age_seconds,omitzero"`
}

// Failing reports whether an error is open.
func (d Diagnosis) Failing() bool {
	return len(d.Findings) > 0 && d.Findings[0].Ended == nil && d.Findings[0].Severity == SeverityError
}
