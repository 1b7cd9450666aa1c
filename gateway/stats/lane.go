package stats

import (
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// Lane is one consistent reading of a lane. Rates are in records per second.
type Lane struct {
	Name      string            `json:"name"`
	Label     string            `json:"label,omitempty"` // for people, where the name says too little
	From      []string          `json:"from,omitempty"`  // streams; none for a query's sink
	Filtered  uint64            `json:"filtered"`        // by its condition, outside the ledger
	Received  uint64            `json:"received"`
	Processed uint64            `json:"processed"`
	Late      uint64            `json:"late"`
	Shed      map[string]uint64 `json:"shed"`
	Pending   uint64            `json:"pending"`
	Spooled   int               `json:"spooled"` // of the pending
	P         float64           `json:"p"`       // processed within the deadline, over received
	MeanP     float64           `json:"p_mean"`

	State            string             `json:"state"` // "normal" or "shedding"
	Job              ratecontrol.Health `json:"job"`
	LastError        *Error             `json:"last_error"` // null until a call fails
	Retries          uint64             `json:"retries"`    // calls that failed, and whose records went back to the queue
	Restarts         uint64             `json:"restarts"`   // of its program
	DeadlineSeconds  float64            `json:"deadline_seconds"`
	OldestAgeSeconds float64            `json:"oldest_age_seconds"` // of the records processed in about the last second
	Zones            ratecontrol.Zones  `json:"zones"`

	ArrivalRate      float64 `json:"arrival_rate"`
	PredictedRate    float64 `json:"predicted_rate"`
	ProcessingRate   float64 `json:"processing_rate"`
	CapacityRate     float64 `json:"capacity_rate"`
	BatchRecords     int     `json:"batch_records"`
	Concurrency      int     `json:"concurrency"`
	RoundTripSeconds float64 `json:"round_trip_seconds"`

	JobModel ratecontrol.JobModel `json:"job_model"`
	Demand   ratecontrol.Demand   `json:"demand"`

	RingBytes      int    `json:"ring_bytes"`
	HighWaterBytes int    `json:"high_water_bytes"`
	KeyTimePoints  uint64 `json:"key_time_points"`
	Grows          uint64 `json:"grows"`
	Shrinks        uint64 `json:"shrinks"`

	Rules
	History   *History       `json:"history,omitempty"`
	Skyline   *skyline.Stats `json:"skyline,omitempty"`
	Watermark *Watermark     `json:"watermark,omitempty"`

	Ages Ages `json:"-"`
}

// Error is a failed call.
type Error struct {
	At   time.Time `json:"at"`
	Kind string    `json:"kind"` // refused, too_large, busy, unavailable, no_answer or failed
	Text string    `json:"text"`
}

// AgeBoundsSeconds are the upper bounds of the buckets of [Ages], but for the last, which has none.
var AgeBoundsSeconds = [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}

// Ages counts processed records by their time from arrival to confirmation.
type Ages struct {
	Counts     [len(AgeBoundsSeconds) + 1]uint64
	SumSeconds float64
}

// Rules are the counts of a lane's shedding rules. Each is present only while its rule is on.
type Rules struct {
	Priorities []Class   `json:"priorities,omitempty"` // the most important first, and "other" last
	TopKeys    []Class   `json:"top_keys,omitempty"`   // each since it became one of the large senders
	Sampling   *Sampling `json:"sampling,omitempty"`
	DryRun     *DryRun   `json:"dry_run,omitempty"`
	ShedTo     *Queue    `json:"shed_to,omitempty"`
	RefusedTo  *Queue    `json:"refused_to,omitempty"` // with the lines of all that share it
}

// Class is the account of one priority or fairness key.
type Class struct {
	Name      string `json:"name"`
	Received  uint64 `json:"received"`
	Processed uint64 `json:"processed"`
	Shed      uint64 `json:"shed"`
}

// Sampling says how far weighted totals can be trusted.
type Sampling struct {
	Sampled    uint64  `json:"sampled"`     // records that a survivor's weight stands for
	LostWeight float64 `json:"lost_weight"` // records that nothing stands for
}

// DryRun is what would have been shed. It stands outside the ledger.
type DryRun struct {
	WouldShed  uint64  `json:"would_shed"`
	Priorities []Class `json:"priorities,omitempty"`
}

// Watermark is how far the windows of a lane's queries or skyline have closed.
type Watermark struct {
	Seconds float64 `json:"seconds"`           // Unix time; 0 before the first has closed
	HeldBy  string  `json:"held_by,omitempty"` // the slowest active source
	LateTo  *Queue  `json:"late_to,omitempty"`
}

// Queue is what became of the records for a lane's ShedTo or RefusedTo, or a stream's Archive.
type Queue struct {
	Written   uint64 `json:"written"`
	Dropped   uint64 `json:"dropped"` // there was no room for them in the queue, or they were refused
	Pending   uint64 `json:"pending"`
	LastError *Error `json:"last_error,omitempty"`
}

// History is what a lane's history holds, and what became of the rest. It stands outside the ledger.
type History struct {
	Records int    `json:"records"`
	Bytes   int    `json:"bytes"`
	Evicted uint64 `json:"evicted"` // records that left early, for memory
	Archive *Queue `json:"archive,omitempty"`
}
