package loadgen

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidegate/tidegate/loadgen/trace"
)

const (
	// What each simulation of a plan may spend: for the answer, and for a cell of the table.
	answerEffort, cellEffort = 1.5e6, 0.4e6
	// A plan takes memory to be enough, so its simulated records are tiny.
	plannedRecordBytes = 2
	// The search for a capacity gives up at this many times what an ideal queue needs.
	maxOverIdeal = 1000
	// Even a job that keeps up leaves records waiting for their batch, for this share of the deadline.
	gathersPerDeadline = 10
)

// Question is what a plan is to answer.
type Question struct {
	Load     trace.Trace
	TargetP  float64
	Deadline time.Duration
	// The rows and columns of the table. If nil, they are chosen to fit the load.
	Capacities []float64
	Deadlines  []time.Duration

	Job         *Measured // if nil, the job has one worker and no cost but that of its records
	RecordBytes int
	Seed        uint64
	Progress    func(done, all int) // optional; it may be called from several goroutines

	peakRate float64
}

// Plan says what capacity a load needs.
type Plan struct {
	Records int64         `json:"records"`
	Load    trace.Summary `json:"load"`
	Answer  Answer        `json:"answer"`
	Table   []Cell        `json:"table"` // by capacity, then by deadline
	Job     *JobVerdict   `json:"job,omitempty"`

	Assumptions []string `json:"assumptions"`

	load     trace.Trace
	timeline timeline
}

// Cell is what a job of some capacity achieves within some deadline.
type Cell struct {
	Capacity        float64 `json:"capacity"` // records per second
	DeadlineSeconds float64 `json:"deadline_seconds"`
	P               float64 `json:"p"`        // with even arrivals within the load's resolution
	RandomP         float64 `json:"p_random"` // with random ones; P again, unless the load is coarser than the deadline
	MemoryBytes     int     `json:"memory_bytes"`
	Estimated       bool    `json:"estimated"` // from a sample of the time in which records could be shed
}

// Answer is the least capacity that reaches the target, with random arrivals too.
type Answer struct {
	Sentence string  `json:"sentence"`
	TargetP  float64 `json:"target_p"`
	Cell
	EvenCapacity float64 `json:"capacity_even"` // that is enough if arrivals are even
}

// JobVerdict is what the measured job achieves.
type JobVerdict struct {
	Sentence string    `json:"sentence"`
	Measured *Measured `json:"measured"`
	Cell
}

// MakePlan simulates the gateway in front of jobs of several capacities.
func MakePlan(ctx context.Context, q Question) (Plan, error) {
	if err := q.scenario(1, q.Deadline, false, 0).Validate(); err != nil {
		return Plan{}, err
	}
	summary := q.Load.Summary()
	q.peakRate = summary.PeakRate
	p := Plan{Records: summary.Records, Load: summary, load: q.Load, Answer: Answer{TargetP: q.TargetP}}
	if err := q.answer(ctx, &p); err != nil {
		return Plan{}, err
	}
	if q.Job != nil {
		cell, _, err := q.cell(q.Job.Capacity, q.Deadline, answerEffort)
		if err != nil {
			return Plan{}, err
		}
		p.Job = &JobVerdict{Measured: q.Job, Cell: cell}
	}
	if err := q.fillTable(ctx, &p); err != nil {
		return Plan{}, err
	}
	p.explain(q)
	return p, nil
}

func (q Question) scenario(capacity float64, deadline time.Duration, random bool, effort float64) Scenario {
	var job Job
	if q.Job != nil {
		job = q.Job.job()
		job.MaxBodyBytes = (job.MaxBodyBytes*plannedRecordBytes + q.RecordBytes - 1) / q.RecordBytes
	}
	job.Capacity, job.Seed = []float64{capacity}, q.Seed
	return Scenario{Name: "given", Load: q.Load, Job: job, Deadline: deadline, Policy: Adaptive, RandomArrivals: random, effort: effort, recordBytes: plannedRecordBytes}
}

func (q Question) coarse(deadline time.Duration) bool { return q.Load.Resolution() > deadline }

func (q Question) cell(capacity float64, deadline time.Duration, effort float64) (Cell, timeline, error) {
	even, err := Simulate(q.scenario(capacity, deadline, false, effort))
	worse := even
	if err == nil && q.coarse(deadline) {
		worse, err = Simulate(q.scenario(capacity, deadline, true, effort))
	}
	gathered := int(min(q.peakRate, capacity) * min(deadline/gathersPerDeadline, time.Second).Seconds())
	return Cell{
		Capacity: capacity, DeadlineSeconds: deadline.Seconds(), P: even.P, RandomP: min(worse.P, even.P),
		MemoryBytes: memoryFor(max(even.peakPending, worse.peakPending, gathered), q.RecordBytes), Estimated: even.Estimated || worse.Estimated,
	}, worse.timeline, err
}

func (q Question) answer(ctx context.Context, p *Plan) (err error) {
	ideal := q.idealCapacity(p.Load)
	var random float64
	var searches errgroup.Group
	searches.Go(func() (err error) {
		p.Answer.EvenCapacity, err = q.leastCapacity(ctx, ideal, false)
		return err
	})
	if q.coarse(q.Deadline) {
		searches.Go(func() (err error) {
			random, err = q.leastCapacity(ctx, ideal, true)
			return err
		})
	}
	if err = searches.Wait(); err == nil {
		p.Answer.Cell, p.timeline, err = q.cell(max(p.Answer.EvenCapacity, random), q.Deadline, answerEffort)
	}
	return err
}

func (q Question) idealReaches(capacity float64, deadline time.Duration) bool {
	return q.scenario(capacity, deadline, false, 0).survey(q.Load.Bins()).lost <= (1-q.TargetP)*q.Load.Records()
}

// idealCapacity is about what an ideal queue needs, which no real one can do with less than.
func (q Question) idealCapacity(load trace.Summary) float64 {
	low := max(q.TargetP*q.Load.Records()/(q.Load.Length()+q.Deadline).Seconds(), 1/q.Deadline.Seconds())
	return bisect(low, max(2*low, load.PeakRate/min(q.Deadline.Seconds(), 1)), func(capacity float64) bool { return q.idealReaches(capacity, q.Deadline) }) / searchPrecision
}

// leastCapacity searches upwards from a capacity that is barely too small.
func (q Question) leastCapacity(ctx context.Context, low float64, random bool) (float64, error) {
	var err error
	known := map[float64]bool{}
	reaches := func(capacity float64) bool {
		capacity = roundUp(capacity)
		if _, tried := known[capacity]; !tried && err == nil {
			var result Result
			if result, err = Simulate(q.scenario(capacity, q.Deadline, random, answerEffort)); err == nil {
				err = context.Cause(ctx)
			}
			known[capacity] = result.P >= q.TargetP
		}
		return known[capacity] || err != nil
	}
	limit, high := low*maxOverIdeal, low*searchPrecision
	for step := searchPrecision * searchPrecision; !reaches(high); step = min(step*step, 4) {
		if low, high = high, high*step; low > limit {
			return 0, fmt.Errorf("no capacity reaches P = %v within %v, since the job's requests or its limits take too much of that time; give a longer --deadline", q.TargetP, q.Deadline)
		}
	}
	return roundUp(bisect(low, high, reaches)), err
}

// roundUp keeps two digits below 100, and three from there on.
func roundUp(capacity float64) float64 {
	digits := 2.0
	if capacity >= 100 {
		digits = 3
	}
	return toDigits(capacity*(1-rounding), digits, math.Ceil)
}

func toDigits(value, digits float64, round func(float64) float64) float64 {
	shift := digits - 1 - math.Floor(math.Log10(value))
	if shift < 0 {
		return round(value/math.Pow(10, -shift)) * math.Pow(10, -shift)
	}
	return round(value*math.Pow(10, shift)) / math.Pow(10, shift)
}

func (q Question) fillTable(ctx context.Context, p *Plan) error {
	capacities, deadlines := q.Capacities, q.Deadlines
	if capacities == nil {
		capacities = p.fittingCapacities()
	}
	if deadlines == nil {
		deadlines = q.fittingDeadlines(slices.Min(capacities))
	}
	for _, capacity := range slices.Compact(slices.Sorted(slices.Values(capacities))) {
		for _, deadline := range slices.Compact(slices.Sorted(slices.Values(deadlines))) {
			p.Table = append(p.Table, Cell{Capacity: capacity, DeadlineSeconds: deadline.Seconds()})
		}
	}
	cells, ctx := errgroup.WithContext(ctx)
	cells.SetLimit(runtime.GOMAXPROCS(0))
	var done atomic.Int64
	for i, cell := range p.Table {
		cells.Go(func() (err error) {
			switch deadline := seconds(cell.DeadlineSeconds); {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case deadline == q.Deadline && cell.Capacity == p.Answer.Capacity:
				p.Table[i] = p.Answer.Cell
			case deadline == q.Deadline && p.Job != nil && cell.Capacity == p.Job.Capacity:
				p.Table[i] = p.Job.Cell
			default:
				p.Table[i], _, err = q.cell(cell.Capacity, deadline, cellEffort)
			}
			if q.Progress != nil {
				q.Progress(int(done.Add(1)), len(p.Table))
			}
			return err
		})
	}
	return cells.Wait()
}
