package loadgen

import (
	"iter"
	"math"
	"time"

	"github.com/tidegate/tidegate/loadgen/trace"
)

const (
	// A load is surveyed in stretches of this many deadlines: enough for a queue to fill and drain several times.
	stretchDeadlines = 30
	maxStretches     = 1 << 20
	// Nothing is shed while a job this much slower would keep its backlog within this share of the deadline.
	safeSpeed, safeShare = 0.8, 0.5
	// safeDeviations covers the bunching of random arrivals.
	safeDeviations = 4
)

// stretch is a span of a load in which records could be shed.
type stretch struct {
	index   int64
	records float64
	strain  float64 // the most that it asks of the job, as a backlog in records
}

// survey is what an ideal queue makes of a load. It treats records as a fluid, so its cost is in the bins, not the records.
type survey struct {
	width       time.Duration // of a stretch
	risky       []stretch
	lost        float64
	peakBacklog float64
	// By moment of the timeline.
	received, lostBy [timelineMoments]float64
}

func (s Scenario) stretchWidth() time.Duration {
	return max(stretchDeadlines*s.Deadline, s.Load.Length()/maxStretches).Truncate(finestTick)
}

func (s Scenario) momentEvery() time.Duration {
	return max(s.Load.Length()/timelineMoments, finestTick)
}

// pieces cuts bins where a stretch ends, and yields each with the index of its stretch.
func pieces(bins iter.Seq[trace.Bin], width time.Duration) iter.Seq2[int64, trace.Bin] {
	return func(yield func(int64, trace.Bin) bool) {
		index, end := int64(0), width
		for bin := range bins {
			for bin.Length > 0 && bin.Rate > 0 {
				if bin.Start >= end {
					index = int64(bin.Start / width)
					end = time.Duration(index+1) * width
				}
				piece := bin
				piece.Length = min(bin.Length, end-bin.Start)
				if !yield(index, piece) {
					return
				}
				bin.Start, bin.Length = bin.Start+piece.Length, bin.Length-piece.Length
			}
		}
	}
}

func (s Scenario) survey(bins iter.Seq[trace.Bin]) *survey {
	v := &survey{width: s.stretchWidth()}
	capacity, usable := s.capacity(), max(s.Deadline-s.Job.Latency, 0).Seconds()
	safeTime, slowdown := s.Job.safeMargins(s.Deadline)
	perMoment := 1 / s.momentEvery().Seconds()
	var backlog, slowBacklog, clock float64
	current, risky := stretch{}, false
	for index, bin := range pieces(bins, v.width) {
		if index != current.index {
			if risky {
				v.risky = append(v.risky, current)
			}
			current, risky = stretch{index: index}, false
		}
		start, length := float64(bin.Start)/1e9, float64(bin.Length)/1e9
		records, rate := bin.Rate*length, capacity.rates[0]
		if len(capacity.rates) > 1 {
			rate = min(capacity.at(bin.Start), capacity.at(bin.Start+bin.Length))
		}
		backlog = max(max(backlog-rate*(start-clock), 0)+records-rate*length, 0)
		lost := max(backlog-rate*usable, 0)
		backlog -= lost

		slowRate := rate * slowdown
		slowBacklog = max(max(slowBacklog-slowRate*(start-clock), 0)+records-slowRate*length, 0)
		strain := slowBacklog + 1
		if s.RandomArrivals {
			strain += safeDeviations * math.Sqrt(bin.Rate*usable)
		}
		risky = risky || strain > slowRate*safeTime
		slowBacklog, clock = min(slowBacklog, rate*usable), start+length
		current.records, current.strain = current.records+records, max(current.strain, strain)

		moment := min(int(start*perMoment), timelineMoments-1)
		v.received[moment] += records
		v.lostBy[moment] += lost
		v.lost, v.peakBacklog = v.lost+lost, max(v.peakBacklog, backlog)
	}
	if risky {
		v.risky = append(v.risky, current)
	}
	return v
}

// safeMargins are the backlog in seconds, and the share of the job's capacity, within which it is sure to keep the deadline.
func (j Job) safeMargins(deadline time.Duration) (backlogSeconds, share float64) {
	if j.RequestRate > 0 || j.MaxCalls > 0 || j.MaxBodyBytes > 0 || j.Crowding > 0 {
		return 0, safeSpeed
	}
	const requestsPerDeadline = 10
	fixed := (j.PerRequest + j.PerPartition*time.Duration(j.Partitions)).Seconds()
	share = safeSpeed * max(1-requestsPerDeadline*fixed/deadline.Seconds(), 0)
	backlogSeconds = safeShare*deadline.Seconds() - fixed - (j.Latency + j.PauseFor).Seconds()
	if j.PauseEvery > 0 {
		share *= 1 - j.PauseFor.Seconds()/j.PauseEvery.Seconds()
	}
	return backlogSeconds / math.Exp(safeDeviations*j.Jitter) / float64(max(j.Workers, 1)), share
}
