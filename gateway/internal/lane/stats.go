package lane

import (
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const topKeys = 10

// Stats is one consistent reading.
func (l *Lane) Stats() stats.Lane {
	l.mu.Lock()
	s, ages, rules := l.dispatcher.Status(), l.ages, l.ruleStats()
	history, oldest := l.historyStats(s.Zones.Window), l.oldest.read(l.clock.Now())
	filtered, from, lastError, retries := l.filtered, l.streamNames(), l.lastError, l.retries
	demand := l.dispatcher.Demand(l.clock.Now())
	l.mu.Unlock()
	state := "normal"
	if s.Shedding {
		state = "shedding"
	}
	return stats.Lane{
		Name: l.Name(), Label: l.config.Label, From: from, Filtered: filtered, Received: s.Received, Processed: s.Count(ratecontrol.Processed), Late: s.Late,
		Shed: s.ShedByReason(), Pending: s.Pending, Spooled: s.Spooled, P: s.P(), MeanP: s.MeanP,
		State: state, Job: s.Health, LastError: lastError, DeadlineSeconds: l.Deadline().Seconds(), OldestAgeSeconds: oldest.Seconds(), Zones: s.Zones,
		Retries: retries, Restarts: l.traits.program().Restarts,
		ArrivalRate: s.ArrivalRate, PredictedRate: s.PredictedRate, ProcessingRate: s.ProcessingRate, CapacityRate: s.CapacityRate,
		BatchRecords: s.BatchRecords, Concurrency: s.Concurrency, RoundTripSeconds: s.RoundTrip.Seconds(), JobModel: s.Job, Demand: demand,
		RingBytes: s.HeldBytes, HighWaterBytes: s.HighWaterBytes, KeyTimePoints: s.KeyTimePoints, Grows: s.Grows, Shrinks: s.Shrinks,
		Rules: rules, History: history, Ages: ages,
	}
}

func (l *Lane) streamNames() (names []string) {
	for _, in := range l.inputs {
		if in.name != "" {
			names = append(names, in.name)
		}
	}
	return names
}

// SkylineStats is nil unless the processor is a skyline. It waits for a call in progress, so hold no commit lock.
func (l *Lane) SkylineStats() *skyline.Stats {
	if l.traits.skyline == nil {
		return nil
	}
	return new(l.traits.skyline.Stats())
}

func (l *Lane) ruleStats() (s stats.Rules) {
	s.Priorities = l.priorityStats(l.dispatcher.Ranks())
	for _, key := range l.keys.Top(topKeys) {
		s.TopKeys = append(s.TopKeys, stats.Class{Name: key.Name, Received: key.Received, Processed: key.Processed, Shed: key.Shed})
	}
	if ledger := l.dispatcher.Ledger(); l.tuning.Samples {
		s.Sampling = &stats.Sampling{Sampled: ledger.Count(ratecontrol.ShedSampled), LostWeight: ledger.LostWeight}
	}
	if would, ranks := l.dispatcher.Rehearsed(); l.config.DryRun {
		s.DryRun = &stats.DryRun{WouldShed: would.Shed(), Priorities: l.priorityStats(ranks)}
	}
	s.ShedTo, s.RefusedTo = l.shedTo.Counts(), l.config.RefusedTo.Counts()
	return s
}

func (l *Lane) priorityStats(ranks []ratecontrol.RankLedger) (classes []stats.Class) {
	names := l.tuning.Priorities
	for i := 0; i <= len(names) && len(names) > 0; i++ {
		class := stats.Class{Name: "other"}
		if i < len(names) {
			class.Name = names[i]
		}
		if rank := len(names) - i; rank < len(ranks) {
			class.Received, class.Processed, class.Shed = ranks[rank].Received, ranks[rank].Processed, ranks[rank].Shed
		}
		classes = append(classes, class)
	}
	return classes
}

func (l *Lane) historyStats(records int) *stats.History {
	h := l.history
	if h == nil {
		return nil
	}
	return &stats.History{Records: records, Bytes: l.dispatcher.HistoryBytes(), Evicted: h.evicted}
}
