package ratecontrol

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// Status is one consistent reading of a dispatcher.
type Status struct {
	Ledger
	Gauges
	Zones    Zones
	Shedding bool
	Health   Health

	PredictedRate float64 // arrivals per second in the current period
	CapacityRate  float64 // C: records per second that the job can do; a lower bound until it has been saturated
	BatchRecords  int     // the largest batch that would be sent
	Concurrency   int     // calls allowed at once
	RoundTrip     time.Duration
	Job           JobModel
	HeldBytes     int
	Spooled       int
}

// JobModel is what a lane has learnt of its job. A limit is 0 while none is known.
type JobModel struct {
	Workers          int     `json:"workers"`
	WorkersBounded   bool    `json:"workers_bounded"` // if not, the job may have more: no call has had to wait
	RoundTripSeconds float64 `json:"round_trip_seconds"`
	// These two are the cost of a call of about the lane's batch size.
	RequestSeconds float64 `json:"request_seconds"`
	RecordSeconds  float64 `json:"record_seconds"`
	Jitter         float64 `json:"jitter"`

	MaxRequestRate  float64 `json:"max_request_rate"`
	MaxCalls        int     `json:"max_calls"`
	MaxRequestBytes int     `json:"max_request_bytes"`
}

func (p *pace) jobModel() (job JobModel) {
	if p.model.Known() {
		_, job.WorkersBounded = p.model.Workers()
		job.RequestSeconds, job.RecordSeconds = p.model.Line(p.sizing.records)
		job.Workers, job.RoundTripSeconds, job.Jitter = p.workers(), p.model.RoundTrip(), p.model.Spread()
	}
	if !p.limits.outage {
		job.MaxRequestRate = p.limits.requests.value
	}
	if job.MaxCalls = int(p.limits.calls.value); p.limits.refused.value > 0 {
		job.MaxRequestBytes = min(p.limits.accepted, p.limits.batchBytes())
	}
	return job
}

// Gauges are what key time points have measured and done.
type Gauges struct {
	ArrivalRate    float64 // records per second in the last period
	ProcessingRate float64 // likewise
	MeanP          float64 // processed in time ÷ arrived, at most 1, averaged over the periods with arrivals
	KeyTimePoints  uint64
	Grows, Shrinks uint64
	HighWaterBytes int
}

// Zones is the ring's layout in records. Free room is reckoned in records of the recent mean size.
type Zones struct {
	Idle     int `json:"idle"`
	Input    int `json:"input"`
	Waiting  int `json:"waiting"`
	Discard  int `json:"discard"`
	InFlight int `json:"in_flight"`
	Window   int `json:"window"`
}

// Status reads the dispatcher as of its last step.
func (d *Dispatcher) Status() Status {
	usage := d.ring.Usage()
	status := Status{
		Ledger: d.Ledger(), Gauges: d.gauges, Shedding: d.Shedding(), Health: d.Health(),
		Zones:         Zones{Waiting: usage.Waiting, Discard: usage.Discard, InFlight: usage.InFlight + d.spool.loaded.Usage().InFlight, Window: usage.Window},
		PredictedRate: d.plan.predictedRate, CapacityRate: d.plan.capacityRate,
		BatchRecords: d.pace.sizing.records, Concurrency: d.pace.slots(), RoundTrip: d.pace.roundTrip() + d.pace.work(1),
		Job: d.pace.jobModel(), HeldBytes: usage.HeldBytes, Spooled: d.spooled(),
	}
	free, input := whole(float64(usage.SpareBytes)/max(d.pace.load.recordBytes, 1)), d.plan.ready
	if d.config.Policy == Paper {
		free, input = max(d.plan.capacity-usage.Waiting-usage.Discard-usage.InFlight-usage.Window, 0), d.plan.input
	}
	status.Zones.Input = min(input, free)
	status.Zones.Idle = free - status.Zones.Input
	return status
}

// Ledger is the account so far.
func (d *Dispatcher) Ledger() Ledger {
	ledger := d.ledger
	ledger.Pending = uint64(d.pending())
	return ledger
}

// Ranks is the account of each rank that has come, from the lowest up.
func (d *Dispatcher) Ranks() []RankLedger { return slices.Clone(d.ranks) }

// Shedding reports whether records were shed just now, or are about to be.
func (d *Dispatcher) Shedding() bool { return d.now < d.sheddingUntil || d.ring.Usage().Discard > 0 }

// Health says whether the job is taking records.
func (d *Dispatcher) Health() Health { return d.monitor.health() }

// HeldBytes is what the ring has charged to the pool.
func (d *Dispatcher) HeldBytes() int { return d.ring.HeldBytes() }

// PinWindow lends out the window zone; see [ringbuf.Ring.PinWindow].
func (d *Dispatcher) PinWindow(batch *ringbuf.Batch) { d.ring.PinWindow(batch) }

// Unpin ends a loan of PinWindow.
func (d *Dispatcher) Unpin(batch *ringbuf.Batch) { d.ring.Unpin(batch) }

// SpareBytes is the part of HeldBytes that gives way to new records: free segments, and history.
func (d *Dispatcher) SpareBytes() int { return d.ring.Usage().SpareBytes + d.HistoryBytes() }
