package loadgen

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// loopback is the round trip that every simulated call pays besides the job's own time.
	loopback = 200 * time.Microsecond
	// simulatedRecordBytes matters only for the limits on a batch and on memory.
	simulatedRecordBytes = 100
	offerRecords         = 1000
)

// playDispatcher runs the gateway's own ring and dispatcher.
func playDispatcher(s Scenario, arrivals schedule) Result {
	defaults, recordBytes := gateway.Defaults(), cmp.Or(s.recordBytes, simulatedRecordBytes)
	sim := &simulation{workers: newWorkers(s), deadline: s.Deadline, marks: newMarks(s), momentEvery: s.momentEvery()}
	sim.lines = bytes.Repeat(append(make([]byte, recordBytes-1), '\n'), offerRecords)
	sim.lane = ratecontrol.NewDispatcher(ratecontrol.Config{
		Deadline: s.Deadline, Policy: ratecontrol.Policy(s.Policy), MaxInFlight: s.MaxInFlight, Settled: sim.settled,
		Remote: true, Forecast: s.Forecast, MaxInFlightBytes: defaults.MaxMemoryBytes / 8,
		Rules: sim.marks.rules.forDispatcher(), KeepLate: sim.marks.rules.Reject,
		Window: ringbuf.WindowLimit{Records: defaults.RingWindow, Bytes: defaults.MaxMemoryBytes},
	}, ringbuf.NewPool(defaults.MaxMemoryBytes), 0)

	for at, count := range arrivals {
		sim.runUntil(at)
		sim.offer(count)
	}
	for sim.lane.Ledger().Pending > 0 {
		sim.runUntil(sim.nextEvent())
	}
	ledger := sim.lane.Ledger()
	result := s.result(int(ledger.Received)+sim.rejected, int(ledger.Count(ratecontrol.Processed)), sim.late)
	sim.marks.fill(&result, sim.rejected)
	result.length, result.timeline, result.demand = sim.lastProcessed, sim.timeline, sim.lane.Demand(sim.now)
	result.peakPending = sim.peakPending
	if s.Forecast != "" && s.Policy == Adaptive {
		result.ForecastResult = sim.memory.result(s.Forecast, sim.now)
	}
	return result
}

type answer struct {
	at     time.Duration
	call   *ratecontrol.Call
	result ratecontrol.Result
}

// simulation is a clock and a job around the real dispatcher.
type simulation struct {
	lane           *ratecontrol.Dispatcher
	workers        *workers
	lines          []byte // of offerRecords records
	peakPending    int
	marks          *marks
	deadline       time.Duration
	memory         memoryUse
	rejected, late int
	now            time.Duration
	answers        []answer // soonest first

	timeline      timeline
	momentEvery   time.Duration
	oldestAge     time.Duration
	lastProcessed time.Duration
}

func (s *simulation) settled(run ringbuf.Run, outcome ratecontrol.Outcome, now time.Duration) {
	if outcome == ratecontrol.Processed {
		s.oldestAge, s.lastProcessed = max(s.oldestAge, now-run.Arrival), now
		s.marks.processed(run.Class.Rank > 0, run.Count, run.Weight, now-run.Arrival)
	}
}

func (s *simulation) offer(count int) {
	for n := 0; count > 0; count -= n {
		var class ringbuf.Class
		if n, class = s.marks.next(min(count, offerRecords)); s.rejects(n, class) {
			s.rejected += n
			continue
		}
		run := ringbuf.Run{Lines: s.lines[:n*len(s.lines)/offerRecords], Count: n, Arrival: s.now, Class: class}
		s.lane.Offer(s.now, ringbuf.Run{}) // what the time alone brings about is not for these records to wait for
		s.memory.note(s.now, s.lane.HeldBytes())
		for run = s.lane.Offer(s.now, run); run.Count > 0; run = s.lane.Offer(s.now, run) {
			if !s.lane.Relieve(s.now) {
				s.lane.Drop(s.now, run, ratecontrol.ShedMemory)
				break
			}
		}
		s.memory.unready += s.memory.note(s.now, s.lane.HeldBytes())
	}
	s.peakPending = max(s.peakPending, int(s.lane.Ledger().Pending))
	s.pump()
}

// rejects plays a sender that does not try again.
func (s *simulation) rejects(records int, class ringbuf.Class) bool {
	rules, standing := s.marks.rules, 1.0
	if !rules.Reject {
		return false
	}
	if (rules.Priority || rules.Fair) && class.Rank == 0 {
		standing = ratecontrol.LeastStanding
	}
	ok, _ := s.lane.Admits(s.now, records, standing)
	return !ok
}

func (s *simulation) nextMoment() time.Duration {
	return time.Duration(len(s.timeline)+1) * s.momentEvery
}

func (s *simulation) nextEvent() time.Duration {
	next := s.lane.Wake()
	if len(s.timeline) < 2*timelineMoments {
		next = min(next, s.nextMoment())
	}
	if len(s.answers) > 0 {
		next = min(next, s.answers[0].at)
	}
	return next
}

func (s *simulation) runUntil(end time.Duration) {
	for next := s.nextEvent(); next <= end; next = s.nextEvent() {
		s.now = next
		if len(s.answers) > 0 && s.answers[0].at == next {
			due := s.answers[0]
			s.answers = slices.Delete(s.answers, 0, 1)
			if due.result.Verdict == ratecontrol.Confirmed {
				s.late += s.workers.job.lateRecords(&due.call.Batch, next, s.deadline, s.workers.capacity.at(next))
			}
			s.lane.Complete(next, due.call, due.result)
		}
		if s.pump(); next == s.nextMoment() {
			s.noteMoment()
		}
	}
	s.now = end
}

func (s *simulation) pump() {
	for call := s.lane.Next(s.now); call != nil; call = s.lane.Next(s.now) {
		at, status := s.workers.book(s.now, call.Batch.Len(), call.Batch.Bytes())
		due := answer{at + loopback, call, resultOf(status)}
		i, _ := slices.BinarySearchFunc(s.answers, due.at+1, func(a answer, at time.Duration) int { return cmp.Compare(a.at, at) })
		s.answers = slices.Insert(s.answers, i, due)
	}
	s.memory.note(s.now, s.lane.HeldBytes())
}

// resultOf reads a status as the HTTP sink does.
func resultOf(status int) ratecontrol.Result {
	switch status {
	case http.StatusOK:
		return ratecontrol.Result{Verdict: ratecontrol.Confirmed}
	case http.StatusRequestEntityTooLarge:
		return ratecontrol.Result{Verdict: ratecontrol.TooLarge}
	case http.StatusTooManyRequests:
		return ratecontrol.Result{Verdict: ratecontrol.Failed, Busy: true, RetryAfter: quotaPause}
	}
	return ratecontrol.Result{Verdict: ratecontrol.Failed, Busy: true}
}

func (s *simulation) noteMoment() {
	status := s.lane.Status()
	s.timeline.add(Moment{
		At: s.now, PredictedRate: status.PredictedRate, Zones: status.Zones, OldestAge: s.oldestAge,
		Received: status.Received + uint64(s.rejected), Processed: status.Count(ratecontrol.Processed), Late: status.Late, Shed: status.Shed(),
	})
	s.oldestAge = 0
}
