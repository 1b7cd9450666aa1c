package ratecontrol

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	ms       = time.Millisecond
	sendTick = 2 * ms
)

var testRecord = []byte(`{"pad":"` + string(bytes.Repeat([]byte("x"), 89)) + "\"}\n")

// job is a model of what stands behind a lane. Tests change it between runs.
type job struct {
	capacity     float64 // records per second, shared by the workers
	workers      int
	perRequest   time.Duration
	distance     time.Duration
	jitter       time.Duration // at most this much is added to each answer
	stutter      time.Duration // one request in ten holds its worker up by at most this much
	partitions   int           // a request costs perPartition for each record, up to this many
	perPartition time.Duration
	hangs        bool
	verdict      func(*Call) Result // nil confirms
}

type reply struct {
	at     time.Duration
	call   *Call
	result Result
}

// rig drives a dispatcher on a virtual clock, and checks the ledger at every step.
type rig struct {
	*Dispatcher
	t         *testing.T
	job       job
	random    *rand.Rand
	clock     time.Duration
	busyUntil [256]time.Duration
	replies   []reply
	owed      float64
	lines     []byte
	calls     int
	classOf   func(seq uint64) ringbuf.Class // nil gives all the same
	age       func(tick int) time.Duration   // of the records on arrival; nil for none
	rejects   bool
	rejected  int
}

func newRig(t *testing.T, config Config, j job) *rig {
	return &rig{Dispatcher: NewDispatcher(config, ringbuf.NewPool(1<<30), 0), t: t, job: j, random: rand.New(rand.NewPCG(1, 2))}
}

// run offers rate records a second for a while, and returns the records done on time meanwhile.
func (r *rig) run(length time.Duration, rate float64) (onTime float64) {
	before := r.onTime()
	for end := r.clock + length; r.clock < end; {
		r.owed += rate * sendTick.Seconds()
		count := int(r.owed + 1e-9)
		r.owed -= float64(count)
		r.offer(count)
		r.wait(r.clock + sendTick)
	}
	return r.onTime() - before
}

func (r *rig) onTime() float64 { return float64(r.ledger.settled[Processed] - r.ledger.Late) }

func (r *rig) offer(count int) {
	for len(r.lines) < count*len(testRecord) {
		r.lines = append(r.lines, testRecord...)
	}
	run := ringbuf.Run{Lines: r.lines[:count*len(testRecord)], Count: count, Arrival: r.clock}
	if r.age != nil {
		run.Arrival -= r.age(int(r.clock / sendTick))
	}
	if r.rejects {
		if ok, _ := r.Admits(r.clock, count, 1); !ok {
			r.rejected += count
			return
		}
	}
	for run.Count > 0 {
		var piece ringbuf.Run
		if piece, run = run.Cut(count); r.classOf != nil {
			piece, run = piece.Cut(1)
			piece.Class = r.classOf(r.ledger.Received)
		}
		for piece = r.Offer(r.clock, piece); piece.Count > 0; piece = r.Offer(r.clock, piece) {
			if !r.Relieve(r.clock) {
				r.t.Fatal("there is no memory to be had")
			}
		}
	}
	r.pump()
}

func (r *rig) wait(until time.Duration) {
	for {
		next := r.Wake()
		if len(r.replies) > 0 {
			next = min(next, r.replies[0].at)
		}
		if next > until {
			r.clock = until
			return
		}
		r.clock = next
		if len(r.replies) > 0 && r.replies[0].at == next {
			due := r.replies[0]
			r.replies = r.replies[1:]
			r.Complete(r.clock, due.call, due.result)
		}
		r.pump()
	}
}

// load plays the disk. It forgets arrival times, so all that it loads is late.
func (r *rig) load() {
	for span, ok := r.WantsLoaded(); ok; span, ok = r.WantsLoaded() {
		count := min(span.Count, len(r.lines)/len(testRecord))
		if !r.Load(ringbuf.Run{Lines: r.lines[:count*len(testRecord)], Count: count, Seq: span.Seq}) && !r.Relieve(r.clock) {
			return
		}
	}
}

func (r *rig) pump() {
	r.load()
	for call := r.Next(r.clock); call != nil; call = r.Next(r.clock) {
		r.calls++
		answer := r.serve(call)
		i, _ := slices.BinarySearchFunc(r.replies, answer.at+1, func(a reply, at time.Duration) int { return int(a.at - at) })
		r.replies = slices.Insert(r.replies, i, answer)
	}
	if l := r.Ledger(); l.Received != l.Count(Processed)+l.Shed()+l.Pending {
		r.t.Fatalf("at %v the ledger does not add up: %+v", r.clock, l)
	}
}

func (r *rig) serve(call *Call) reply {
	const network = 100 * time.Microsecond
	answer := reply{at: r.clock + network + r.job.distance, call: call}
	if r.job.hangs {
		return reply{r.clock + time.Minute, call, Result{Verdict: Unanswered}}
	}
	if r.job.verdict != nil {
		if answer.result = r.job.verdict(call); answer.result.Verdict != Confirmed {
			return answer
		}
	}
	workers := r.busyUntil[:max(r.job.workers, 1)]
	free := &workers[slices.Index(workers, slices.Min(workers))]
	*free = max(*free, r.clock) + r.job.perRequest + r.job.perPartition*time.Duration(min(call.Batch.Len(), r.job.partitions)) + seconds(float64(call.Batch.Len()*len(workers))/r.job.capacity)
	if r.job.stutter > 0 && r.random.IntN(10) == 0 {
		*free += time.Duration(r.random.Float64() * float64(r.job.stutter))
	}
	answer.at += *free - r.clock + time.Duration(r.random.Float64()*float64(r.job.jitter))
	return answer
}

// pause stops the whole job for a while.
func (r *rig) pause(length time.Duration) {
	for i := range r.replies {
		r.replies[i].at += length
	}
	for i := range r.busyUntil {
		r.busyUntil[i] = max(r.busyUntil[i], r.clock) + length
	}
}

// inJob counts the accepted calls that the job has not finished.
func (r *rig) inJob() (calls int) {
	for _, open := range r.replies {
		if open.result.Verdict == Confirmed && open.at-r.job.distance > r.clock {
			calls++
		}
	}
	return calls
}

func (r *rig) wantFewLate(share float64) {
	r.t.Helper()
	if l := r.ledger; float64(l.Late) > share*float64(l.settled[Processed]) {
		r.t.Errorf("%d of %d records were late", l.Late, l.settled[Processed])
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance*want {
		t.Errorf("%s is %.4g, want %.4g within %.0f%%", what, got, want, 100*tolerance)
	}
}
