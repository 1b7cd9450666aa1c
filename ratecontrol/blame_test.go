package ratecontrol

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// picky is a job that fails each batch with a bad record, and all batches while it is down.
type picky struct {
	isBad   func(seq uint64) bool
	failure Verdict
	down    func() (Result, bool)
	stored  map[uint64]int
	refused map[uint64]int
}

func pickyRig(t *testing.T, config Config, p *picky) *rig {
	p.stored, p.refused = map[uint64]int{}, map[uint64]int{}
	config.Deadline, config.Remote = time.Second, true
	config.Refused = func(run ringbuf.Run, _ error) {
		for i := range uint64(run.Count) {
			p.refused[run.Seq+i]++
		}
	}
	return newRig(t, config, job{capacity: 20_000, perRequest: ms, verdict: func(call *Call) Result {
		if p.down != nil {
			if result, down := p.down(); down {
				return result
			}
		}
		for record := range call.Batch.Records() {
			if p.isBad(record.Seq) {
				return Result{Verdict: p.failure}
			}
		}
		for record := range call.Batch.Records() {
			p.stored[record.Seq]++
		}
		return Result{}
	}})
}

func (p *picky) check(t *testing.T, records uint64) {
	t.Helper()
	for seq := range records {
		if bad := p.isBad(seq); p.stored[seq]+p.refused[seq] != 1 || bad != (p.refused[seq] == 1) {
			t.Fatalf("record %d (bad: %t) was stored %d times and refused %d times", seq, bad, p.stored[seq], p.refused[seq])
		}
	}
}

func TestABadRecordCostsNoOther(t *testing.T) {
	for name, config := range map[string]Config{"shed": {}, "reject": {KeepLate: true}, "spool": {Spool: true}, "in order": {MaxInFlight: 1}} {
		for _, failure := range []Verdict{Refused, Failed} {
			t.Run(fmt.Sprint(name, failure), func(t *testing.T) {
				const records = 20_000
				p := &picky{failure: failure, isBad: func(seq uint64) bool { return seq < records && seq%1000 == 999 }}
				r := pickyRig(t, config, p)
				r.run(6*time.Second, 5000)
				p.check(t, records)
				if r.calls > 20*40 {
					t.Errorf("%d calls for 20 bad records", r.calls)
				}
			})
		}
	}
}

func TestOutagesAndBadRecordsAreToldApart(t *testing.T) {
	outages := []Result{{Verdict: Refused}, {Verdict: Failed}, {Verdict: Failed, Blameless: true}, {Verdict: Failed, Unknown: true}}
	for seed := range uint64(36) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random, bad := rand.New(rand.NewPCG(seed, 0)), map[uint64]bool{}
			const records = 3000
			for range random.IntN(30) {
				first := random.Uint64N(records - 3)
				for i := range 1 + random.Uint64N(3) {
					bad[first+i] = true
				}
			}
			var outage Result
			p := &picky{failure: []Verdict{Refused, Failed}[seed%2], isBad: func(seq uint64) bool { return bad[seq] }}
			p.down = func() (Result, bool) { return outage, outage.Verdict != Confirmed }
			r := pickyRig(t, Config{Spool: seed%4 < 2, KeepLate: seed%4 >= 2, MaxInFlight: int(seed % 3)}, p)
			for range 3 {
				r.run(time.Second, 500)
				outage = outages[random.IntN(len(outages))]
				r.run(time.Second, 500)
				outage = Result{}
			}
			r.run(15*time.Second, 20)
			p.check(t, records)
		})
	}
}

func TestAJobThatFailsAtRandomHasNoBadRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	p := &picky{isBad: func(uint64) bool { return false }}
	p.down = func() (Result, bool) { return Result{Verdict: Failed}, random.Float64() < 0.4 }
	r := pickyRig(t, Config{Spool: true}, p)
	r.run(60*time.Second, 20)
	p.check(t, 1000)
}

func TestAJobThatRefusesEverythingIsProbed(t *testing.T) {
	p := &picky{failure: Refused, isBad: func(uint64) bool { return true }}
	r := pickyRig(t, Config{Spool: true}, p)
	r.run(10*time.Second, 1000)
	if r.Health() != Failing || r.calls > 120 || r.Ledger().Shed() > 0 {
		t.Errorf("the job is %s after %d calls, and %d records are shed", r.Health(), r.calls, r.Ledger().Shed())
	}
}

func TestARetryAfterAnUnknownOutcomeHasTheSameRecords(t *testing.T) {
	r := newRig(t, Config{Deadline: time.Second, KeepLate: true, Remote: true}, job{capacity: 20_000})
	r.run(time.Second, 1000)
	sizes, down := map[uint64]int{}, true
	r.job.verdict = func(call *Call) Result {
		first := call.Batch.Runs[0].Seq
		if before, seen := sizes[first]; seen && before != call.Batch.Len() {
			t.Errorf("a batch of %d records came again with %d", before, call.Batch.Len())
		}
		if sizes[first] = call.Batch.Len(); down {
			return Result{Verdict: Failed, Unknown: true}
		}
		return Result{}
	}
	r.run(2*time.Second, 1000)
	down = false
	if r.run(2*time.Second, 0); r.Ledger().Count(Processed) != 3000 {
		t.Errorf("the ledger is %+v", r.Ledger())
	}
}

func TestOnlyTheRecordsThatFailedAreRetriedOrRefused(t *testing.T) {
	tries := map[uint64]int{}
	r := newRig(t, Config{Deadline: time.Second}, job{capacity: 20_000, verdict: func(call *Call) Result {
		result := Result{Verdict: Failed}
		for record := range call.Batch.Records() {
			var own Result
			if tries[record.Seq]++; record.Seq%10 == 3 {
				own.Verdict = Refused
			} else if record.Seq%10 == 7 && tries[record.Seq] == 1 {
				own.Verdict = Failed
			}
			result.Records = append(result.Records, own)
		}
		return result
	}})
	r.run(time.Second, 100)
	r.run(time.Second, 0)
	if l := r.Ledger(); l.Count(Processed) != 90 || l.Count(ShedRefused) != 10 || tries[52] != 1 || tries[53] != 1 || tries[57] != 2 {
		t.Errorf("the ledger is %+v, after these tries: %v", l, tries)
	}
}

func TestALoneBadRecordWaitsForProofOnlyIfNothingMayBeLost(t *testing.T) {
	for spools, want := range map[bool]int{false: 1, true: 0} {
		p := &picky{failure: Refused, isBad: func(seq uint64) bool { return seq == 0 }}
		r := pickyRig(t, Config{Spool: spools}, p)
		r.offer(1)
		if r.run(100*ms, 0); p.refused[0] != want {
			t.Errorf("spool %t: refused %d times before any other record came", spools, p.refused[0])
		}
		r.run(time.Second, 10)
		p.check(t, 5)
	}
}

func TestWithNoSplitARefusedBatchIsNeverSentAgain(t *testing.T) {
	sends := 0
	p := &picky{failure: Refused, isBad: func(seq uint64) bool {
		if seq == 2500 {
			sends++
		}
		return seq == 2500
	}}
	r := pickyRig(t, Config{NoSplit: true, Spool: true}, p)
	r.run(time.Second, 5000)
	r.run(time.Second, 0)
	if sends != 1 || len(p.refused) < 2 || len(p.refused)+len(p.stored) != 5000 {
		t.Errorf("the bad record was sent %d times; %d records were refused and %d stored", sends, len(p.refused), len(p.stored))
	}
}

func TestAStretchOfBadRecordsHoldsNoOtherUp(t *testing.T) {
	for _, failure := range []Verdict{Refused, Failed} {
		p := &picky{failure: failure, isBad: func(seq uint64) bool { return seq < 200 }}
		r := pickyRig(t, Config{Spool: true}, p)
		r.offer(2000)
		r.run(5*time.Second, 0)
		if len(p.stored) != 1800 {
			t.Errorf("at the head of a spool: %d of the others are stored", len(p.stored))
		}

		p = &picky{failure: failure, isBad: func(seq uint64) bool { return seq/100 == 4 }}
		r = pickyRig(t, Config{KeepLate: true}, p)
		r.rejects = true
		r.run(20*time.Second, 200)
		if p.check(t, 1000); r.rejected > 200 {
			t.Errorf("within a stream: %d others are rejected", r.rejected)
		}
	}
}

func TestASteadyShareOfBadRecordsFindsTheJobsWorkers(t *testing.T) {
	for seed := range uint64(8) {
		random, bad := rand.New(rand.NewPCG(seed, 0)), make([]bool, 6000)
		for i := range bad {
			bad[i] = random.Float64() < 0.1
		}
		p := &picky{failure: Refused, isBad: func(seq uint64) bool { return bad[seq] }}
		r := pickyRig(t, Config{Spool: seed%2 == 0}, p)
		r.job.workers, r.job.capacity, r.job.perRequest, r.job.jitter = 100, 1e7, 30*ms, 2*ms
		if r.run(20*time.Second, 300); len(p.stored) < 4800 {
			t.Errorf("seed %d: %d of about 5,400 are stored, in %d calls; %+v", seed, len(p.stored), r.calls, r.Status().Job)
		}
	}
}

func TestAJobThatFindsEverythingTooLargeIsFailing(t *testing.T) {
	p := &picky{isBad: func(uint64) bool { return false }}
	r := pickyRig(t, Config{Spool: true}, p)
	p.down = func() (Result, bool) {
		return Result{Verdict: TooLarge}, r.clock > time.Second && r.clock < 4*time.Second
	}
	r.run(7*time.Second, 2000)
	p.check(t, 12_000)
}
