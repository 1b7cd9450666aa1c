package diagnosis

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/gateway/stats"
)

const (
	loadFamily = "load"
	// The most arrivals, and readings of the capacity, that a lane keeps.
	keptArrivals, keptCapacities = 4096, 60
	// A real lane sends batches and allows for its doubts, so it can use this share of T for waiting, and of the capacity.
	usableTime, usableCapacity = 0.7, 0.92
	// A deadline of over so many times the present one is no remedy that anyone would take.
	mostDeadlines = 100
	// The last spell of a load with a rhythm is about as bad as the earlier ones.
	spellTolerance = 1.5
)

// strain is what is known of a lane's load since it last kept up.
type strain struct {
	arrivals    []Arrival
	recordBytes float64

	// These are of the open episode.
	capacities []float64
	slowest    time.Duration
	harm       harm
	limit      Failure // how the job has said that it is too busy
	earlier    need    // of the arrivals that are no longer kept
}

// need is what would have kept all of a load.
type need struct{ capacity, backlog float64 }

// record adds a reading's arrivals. Rejected records are load too.
func (s *strain) record(signs *LaneSigns, rejected uint64, now time.Duration) {
	records := 0
	for _, arrival := range signs.Load {
		records += arrival.Records
	}
	if records > 0 {
		s.recordBytes = float64(signs.LoadBytes) / float64(records)
	}
	for _, arrival := range signs.Load {
		arrival.Records += arrival.Records * int(rejected) / records
		s.arrivals = append(s.arrivals, arrival)
	}
	if records == 0 && rejected > 0 {
		s.arrivals = append(s.arrivals, Arrival{now, int(rejected)})
	}
}

func (s *strain) forgetBefore(at time.Duration) {
	s.arrivals = slices.DeleteFunc(s.arrivals, func(a Arrival) bool { return a.At < at })
}

// judgeLoad accounts for the harm that no job or broker explains.
func (l *lane) judgeLoad(b *book, h harm, maxMemoryBytes int) {
	s, about := &l.strain, subject{family: loadFamily, lane: l.now.Name}
	e := b.find(about)
	if e == nil {
		s.capacities, s.slowest, s.harm, s.earlier, s.limit = s.capacities[:0], 0, harm{}, need{}, Failure{}
	}
	if h.total() > 0 || l.now.Spooled > 0 && b.find(l.jobSubject()) == nil {
		e = l.note(b, loadFamily)
		s.slowest = max(s.slowest, l.signs.SlowestAnswer, l.slowestBefore)
		s.harm.add(h)
		capacity := l.now.CapacityRate
		if l.throttles() { // the model knows limits on requests, but not those on records
			loaded := l.history.after(max(e.Began.Unix(), b.now.Unix()-recentSeconds))
			capacity, s.limit = float64(loaded.sum(func(s Second) uint32 { return s.Processed }))/float64(max(len(loaded), 1)), l.signs.Failure
		}
		if capacity > 0 {
			s.capacities = append(s.capacities[max(len(s.capacities)-keptCapacities, 0):], capacity)
		}
	}
	now := time.Duration(b.now.UnixNano())
	if e != nil {
		s.harm.writeTo(e, uint64(l.now.Spooled))
		l.explainLoad(e, now, maxMemoryBytes)
	} else if l.keepsUp() {
		s.forgetBefore(now - l.deadline() - time.Second)
	}
	if len(s.arrivals) > keptArrivals {
		s.earlier = l.need()
		s.arrivals = slices.Delete(s.arrivals, 0, len(s.arrivals)-keptArrivals/2)
	}
}

func (l *lane) keepsUp() bool {
	half := l.now.DeadlineSeconds / 2
	return l.now.OldestAgeSeconds < half && float64(l.now.Pending) <= l.now.CapacityRate*half
}

// capacity is the median, since the model can be far off for a moment. It is 0 until the job has answered.
func (s *strain) capacity() float64 {
	if len(s.capacities) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(s.capacities))[len(s.capacities)/2]
}

func (l *lane) need() need {
	s, deadline := &l.strain, l.now.DeadlineSeconds
	wait := max(usableTime*deadline-l.now.RoundTripSeconds, deadline/8)
	return need{max(s.earlier.capacity, leastCapacity(s.arrivals, wait)), max(s.earlier.backlog, peakBacklog(s.arrivals, usableCapacity*s.capacity()))}
}

func (l *lane) explainLoad(e *episode, now time.Duration, maxMemoryBytes int) {
	s, needed := &l.strain, l.need()
	e.Suggested = stats.Suggested{}
	switch capacity := s.capacity(); {
	case capacity == 0:
		e.Code, e.Cause, e.Remedy = slowAnswers, "the job has not answered yet", "check the job, or raise --deadline"
	case needed.capacity > capacity:
		l.explainExcess(e, needed, now)
	case e.Lost == 0 && s.slowest < l.deadline()/2:
		e.Code, e.Cause, e.Remedy = backlog, "the job is working off records that have waited", "none, or a faster job"
		if l.now.Pending > 0 && l.now.Pending < l.before.Pending {
			e.Remedy = "wait about " + span(enough(float64(l.now.Pending)/float64(l.before.Pending-l.now.Pending))) + " for it to clear"
		}
	default:
		longer := enough(max(needed.backlog/capacity+s.slowest.Seconds(), l.now.DeadlineSeconds) / usableTime)
		e.Code, e.Suggested.DeadlineSeconds = slowAnswers, longer
		e.Cause = fmt.Sprintf("the job can do %s, which is enough, but took up to %s to answer", rate(capacity), roughly(s.slowest))
		e.Remedy = fmt.Sprintf("T = %s would probably have kept all", span(longer))
	}
	if s.limit.Text != "" {
		e.Cause, e.answer = e.Cause+", and turns the excess away: "+s.limit.Text, s.limit.Answer
	}
	if s.harm.memory > 0 {
		l.explainMemory(e, needed, maxMemoryBytes)
	}
}

// explainExcess tells bursts, which a longer deadline rides out, from a load that only more capacity can take.
func (l *lane) explainExcess(e *episode, needed need, now time.Duration) {
	capacity := l.strain.capacity()
	over, last := replay(l.strain.arrivals, usableCapacity*capacity)
	worst := over
	if last.peak > over.peak {
		worst = last
	}
	gets := "got " + counted(uint64(worst.peak), "record") + " at once"
	longer := enough(max(needed.backlog/capacity+l.now.RoundTripSeconds, l.now.DeadlineSeconds) / usableTime)
	passes := (last.peak <= spellTolerance*over.peak || last.isSpike(now)) && longer <= mostDeadlines*l.now.DeadlineSeconds
	switch load := worst.arrivalRate(); {
	case load > 0 && passes:
		gets = "gets bursts of " + rate(load)
	case load > 0:
		gets, needed.capacity = "gets "+rate(load), max(needed.capacity, load)
	}
	factor := enough(needed.capacity / usableCapacity / capacity)
	e.Suggested.CapacityFactor, e.Suggested.CapacityRate = factor, toDigits(factor*capacity, 3, math.Round)
	more := fmt.Sprintf("%s times the capacity (%s/s) would", humanize.Commaf(factor), humanize.Commaf(e.Suggested.CapacityRate))
	e.Code, e.Cause, e.Remedy = overloaded, fmt.Sprintf("the job does %s and %s", rate(capacity), gets), more+" have kept all"
	if passes {
		e.Code, e.Suggested.DeadlineSeconds, e.Remedy = bursts, longer, fmt.Sprintf("T = %s would have kept all, or %s", span(longer), more)
	}
}

// explainMemory adds the memory that the other remedies need, if there are any.
func (l *lane) explainMemory(e *episode, needed need, maxMemoryBytes int) {
	const slack = 1.5 // for calls in flight, requests and half-empty segments
	s, waiting := &l.strain, needed.backlog
	if e.Code == overloaded {
		waiting = peakBacklog(s.arrivals, usableCapacity*e.Suggested.CapacityRate)
	}
	bytes, size := mebibytes(float64(maxMemoryBytes) + slack*waiting*s.recordBytes)
	if e.Code == overloaded || e.Code == bursts {
		e.Remedy = fmt.Sprintf("with --max-memory %s, %s", size, e.Remedy)
	} else {
		e.Cause, e.Remedy = "records came faster than the job took them", fmt.Sprintf("--max-memory %s would have kept all", size)
		e.Suggested.DeadlineSeconds = 0
	}
	if e.Suggested.MaxMemoryBytes = bytes; 2*s.harm.memory >= s.harm.total() {
		e.Code, e.Cause = memoryFull, fmt.Sprintf("the backlog outgrew --max-memory (%s), as %s", units.Bytes(maxMemoryBytes), e.Cause)
	}
}
