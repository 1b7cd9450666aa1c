package loadgen

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
)

// maxRecords are counted exactly in a float64.
const maxRecords = 1e15

// Policy is a way to choose what is processed.
type Policy string

// The gateway's policies, and the baselines. Baselines feed the job record by
// record at no cost for a request, so the comparison favours them.
const (
	Adaptive   Policy = "adaptive"
	Paper      Policy = "paper"
	DropOldest Policy = "drop-oldest" // a ring of a fixed size
	Expire     Policy = "expire"      // a queue that drops records once they are T old
	CoDel      Policy = "codel"       // with a target of T/10 and an interval of 100 ms
	Optimum    Policy = "optimum"     // a scheduler that knows the future
)

func policies() []Policy { return []Policy{Adaptive, Paper, DropOldest, Expire, CoDel, Optimum} }

// RunsLive reports whether a real gateway has the policy.
func (p Policy) RunsLive() bool { return p == Adaptive || p == Paper }

// Scenario is one run.
type Scenario struct {
	Name        string // of the load
	Load        Load
	Job         Job
	Deadline    time.Duration
	Policy      Policy
	MaxInFlight int                  // as in the gateway
	Rules       Rules                // for Adaptive; the other policies have none
	Forecast    ratecontrol.Forecast // for Adaptive; with one, the result has a ForecastResult
	RingRecords int                  // the size of DropOldest; if 0, what the job does in T
	// RandomArrivals puts records at random times within the load's resolution, in place of even ones. Job.Seed draws them.
	RandomArrivals bool

	effort      float64 // that a simulation may spend; defaultEffort if 0
	recordBytes int     // simulatedRecordBytes if 0
}

// Validate reports why the scenario cannot be run.
func (s Scenario) Validate() error {
	switch records := s.Load.Records(); {
	case !slices.Contains(policies(), s.Policy):
		return fmt.Errorf("no policy %q; there are %v", s.Policy, policies())
	case s.Rules.Sample && s.Rules.Reject:
		return errors.New("rejecting sheds nothing, so there is nothing to sample; choose one")
	case s.Rules.ImportantShare < 0 || s.Rules.ImportantShare > 1:
		return errors.New("the share of important records must be from 0 to 1")
	case s.Deadline < time.Millisecond || s.Deadline > 24*time.Hour:
		return fmt.Errorf("a deadline of %v is outside 1ms to 24h", s.Deadline)
	case !slices.Contains([]ratecontrol.Forecast{"", ratecontrol.ForecastOn, ratecontrol.ForecastLast, ratecontrol.ForecastOff}, s.Forecast):
		return fmt.Errorf("no forecast %q; there are off, last and on", s.Forecast)
	case !(records >= 1):
		return fmt.Errorf("the load %s holds no record; raise its rate or its length", s.Name)
	case records > maxRecords:
		return fmt.Errorf("the load %s holds %.2g records, over the limit of %.0g; check its unit", s.Name, records, maxRecords)
	}
	return s.Job.validate()
}

// Coarse reports whether the load cannot show what happens within the deadline.
func (s Scenario) Coarse() bool { return s.Load.Resolution() > s.Deadline }

func (s Scenario) capacity() capacity {
	return capacity{s.Job.Capacity, s.Load.Length().Seconds() / float64(len(s.Job.Capacity))}
}

// Result is what became of a scenario's records.
type Result struct {
	Load            string  `json:"load"`
	Policy          Policy  `json:"policy"`
	DeadlineSeconds float64 `json:"deadline_seconds"`
	P               float64 `json:"p"` // the share that was processed within the deadline
	Offered         int     `json:"offered"`
	OnTime          int     `json:"on_time"`
	Late            int     `json:"late"`
	Shed            int     `json:"shed"`
	Live            bool    `json:"live"`
	// Estimated says that only a sample of the time in which records could be shed was simulated.
	Estimated bool `json:"estimated,omitzero"`
	// RandomP is P with random arrivals, for a load that is coarser than the deadline.
	RandomP *float64 `json:"p_random,omitempty"`
	RuleResult
	*ForecastResult

	demand ratecontrol.Demand // at the end

	length      time.Duration // until the last record was processed
	timeline    timeline
	peakPending int
}

// ForecastResult is what a simulated lane's memory did under one forecast.
type ForecastResult struct {
	Forecast    ratecontrol.Forecast `json:"forecast"`
	PeakBytes   int                  `json:"peak_bytes"`
	MeanBytes   int                  `json:"mean_bytes"`
	Allocations int                  `json:"allocations"` // segments that the ring took
	// Unready is the allocations that arriving records had to wait for, since no room stood ready.
	Unready int `json:"unready_allocations"`
}

func (s Scenario) result(offered, processed, late int) Result {
	return Result{
		Load: s.Name, Policy: s.Policy, DeadlineSeconds: s.Deadline.Seconds(),
		P:       float64(processed-late) / float64(max(offered, 1)),
		Offered: offered, OnTime: processed - late, Late: late, Shed: offered - processed,
	}
}
