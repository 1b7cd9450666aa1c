package loadgen

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/tidegate/tidegate/loadgen/trace"
)

const (
	// What a simulation spends, counted in ticks with arrivals: on each call to the job, on the key time points of one deadline, and on copying a record.
	callEffort, deadlineEffort, recordEffort = 100, 20, 0.02
	callsPerDeadline                         = 20
	// wakefulDeadlines is about how long a lane goes on planning after its last record.
	wakefulDeadlines = 10
	// A load over this length has its arrivals rounded to this share of the deadline.
	longLoad, ticksPerDeadline = 10 * time.Minute, 200
	// defaultEffort takes a few seconds.
	defaultEffort = 10e6
	// leastStretches are played, whatever they cost, for a sample to mean something.
	leastStretches   = 4
	maxPlayedRecords = 1e9
)

// Simulate runs a scenario on a virtual clock.
//
// Of a long load it plays only the stretches in which records could be shed, or an even sample of them if they are many.
// An ideal queue gives the losses of the whole load, and the played part shows how many more the policy has.
func Simulate(s Scenario) (Result, error) {
	if err := s.Validate(); err != nil {
		return Result{}, err
	}
	effort := cmp.Or(s.effort, defaultEffort)
	tick := finestTick
	if s.Load.Length() > longLoad {
		tick = max(s.Deadline/ticksPerDeadline, finestTick).Truncate(finestTick)
	}
	countsEachRecord := s.Rules.Any() || s.Forecast != ""
	if countsEachRecord || s.effortOf(s.Load.Records(), s.Load.Length(), tick) <= effort {
		return s.play(s.Load.Bins(), s.Load.Records(), tick)
	}

	whole := s.survey(s.Load.Bins())
	chosen, chosenRecords, weight := s.choose(whole, effort, tick)
	bins := slices.Collect(within(s.Load.Bins(), whole.width, chosen))
	played, err := s.play(slices.Values(bins), chosenRecords, tick)
	if err != nil {
		return Result{}, err
	}
	ideal := s.survey(slices.Values(bins))
	offered := math.Floor(s.Load.Records() + 1e-6)
	lost := min(max(math.Round(whole.lost+weight*(float64(played.Shed+played.Late)-ideal.lost)), 0), offered)
	late := min(math.Round(weight*float64(played.Late)), lost)
	result := s.result(int(offered), int(offered-lost+late), int(late))
	result.Estimated, result.peakPending = weight > 1, max(played.peakPending, int(whole.peakBacklog))
	if s.Policy.RunsLive() {
		result.timeline = played.timeline.widened(whole, ideal, weight, s.momentEvery())
	}
	return result, nil
}

func (s Scenario) play(bins iter.Seq[trace.Bin], records float64, tick time.Duration) (Result, error) {
	if records > maxPlayedRecords {
		return Result{}, fmt.Errorf("the load %s has %.2g records to simulate one by one, over the limit of a billion; lower --mean and --capacity alike", s.Name, records)
	}
	if s.RandomArrivals {
		bins = scattered(bins, s.Load.Resolution(), tick, s.Job.Seed)
	}
	if s.Policy.RunsLive() {
		return playDispatcher(s, evenly(bins, tick)), nil
	}
	return playBaseline(s, evenly(bins, tick)), nil
}

func (s Scenario) effortOf(records float64, length, tick time.Duration) float64 {
	deadlines := length.Seconds() / s.Deadline.Seconds()
	calls, wakeful := min(records, callsPerDeadline*deadlines), min(records*wakefulDeadlines, deadlines)
	return callEffort*calls + deadlineEffort*wakeful + min(records, float64(length/tick)) + recordEffort*records
}

// choose picks the risky stretches to play, by their indexes in order. Each record in them stands for weight records.
func (s Scenario) choose(v *survey, effort float64, tick time.Duration) (chosen []int64, records, weight float64) {
	var allEffort, allRecords float64
	for _, stretch := range v.risky {
		allEffort, allRecords = allEffort+s.effortOf(stretch.records, v.width, tick), allRecords+stretch.records
	}
	if allRecords == 0 {
		return nil, 0, 1
	}
	// In order of strain, even steps take mild and harsh stretches in their true proportion.
	slices.SortFunc(v.risky, func(a, b stretch) int { return cmp.Or(cmp.Compare(a.strain, b.strain), cmp.Compare(a.index, b.index)) })
	all := float64(len(v.risky))
	count := min(max(math.Floor(all*effort/allEffort), leastStretches), all)
	for i := range int(count) {
		stretch := v.risky[int((float64(i)+0.5)*all/count)]
		chosen, records = append(chosen, stretch.index), records+stretch.records
	}
	slices.Sort(chosen)
	if count == all {
		return chosen, records, 1
	}
	return chosen, records, allRecords / records
}

// within keeps the parts of bins that lie in the chosen stretches.
func within(bins iter.Seq[trace.Bin], width time.Duration, chosen []int64) iter.Seq[trace.Bin] {
	return func(yield func(trace.Bin) bool) {
		for index, piece := range pieces(bins, width) {
			for len(chosen) > 0 && chosen[0] < index {
				chosen = chosen[1:]
			}
			if len(chosen) == 0 || chosen[0] == index && !yield(piece) {
				return
			}
		}
	}
}

// widened is the timeline of the whole load, from that of the part that was played.
func (t timeline) widened(whole, ideal *survey, weight float64, every time.Duration) (wide timeline) {
	var received, lost float64
	var lostBefore uint64
	for i := range timelineMoments {
		m := Moment{At: time.Duration(i+1) * every}
		var lostInPlay uint64
		if i < len(t) {
			m, lostInPlay, lostBefore = t[i], t[i].Shed+t[i].Late-lostBefore, t[i].Shed+t[i].Late
		}
		received += whole.received[i]
		lost += min(max(whole.lostBy[i]+weight*(float64(lostInPlay)-ideal.lostBy[i]), 0), whole.received[i])
		m.Received, m.Shed, m.Late = uint64(received), uint64(lost), 0
		m.Processed = m.Received - m.Shed
		wide.add(m)
	}
	return wide
}
