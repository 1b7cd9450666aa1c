package gateway

import (
	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/ratecontrol"
)

const topKeys = 10

// RuleStats are the counts of a lane's shedding rules. Each is present only while its rule is on.
type RuleStats struct {
	Priorities []ClassStats   `json:"priorities,omitempty"` // the most important first, and "other" last
	TopKeys    []ClassStats   `json:"top_keys,omitempty"`   // each since it became one of the large senders
	Sampling   *SamplingStats `json:"sampling,omitempty"`
	DryRun     *DryRunStats   `json:"dry_run,omitempty"`
	ShedTo     *QueueStats    `json:"shed_to,omitempty"`
}

// ClassStats is the account of one priority or fairness key.
type ClassStats struct {
	Name      string `json:"name"`
	Received  uint64 `json:"received"`
	Processed uint64 `json:"processed"`
	Shed      uint64 `json:"shed"`
}

// SamplingStats says how far weighted totals can be trusted.
type SamplingStats struct {
	Sampled    uint64  `json:"sampled"`     // records that a survivor's weight stands for
	LostWeight float64 `json:"lost_weight"` // records that nothing stands for
}

// DryRunStats is what would have been shed. It stands outside the ledger.
type DryRunStats struct {
	WouldShed  uint64       `json:"would_shed"`
	Priorities []ClassStats `json:"priorities,omitempty"`
}

// QueueStats is what became of the records for a lane's ShedTo or Archive. It stands outside the ledger.
type QueueStats struct {
	Written uint64 `json:"written"`
	Dropped uint64 `json:"dropped"` // there was no room for them in the queue, or they were refused
	Pending uint64 `json:"pending"`
}

// ruleStats is called with both of the lane's locks held.
func (l *lane) ruleStats() (s RuleStats) {
	s.Priorities = l.priorityStats(l.dispatcher.Ranks())
	for _, key := range l.keys.Top(topKeys) {
		s.TopKeys = append(s.TopKeys, ClassStats{key.Name, key.Received, key.Processed, key.Shed})
	}
	if ledger := l.dispatcher.Ledger(); l.samples {
		s.Sampling = &SamplingStats{ledger.Count(ratecontrol.ShedSampled), ledger.LostWeight}
	}
	if would, ranks := l.dispatcher.Rehearsed(); l.config.DryRun {
		s.DryRun = &DryRunStats{would.Shed(), l.priorityStats(ranks)}
	}
	if l.keeper != nil {
		s.ShedTo = new(QueueStats(l.keeper.Counts()))
	}
	return s
}

func (l *lane) priorityStats(ranks []ratecontrol.RankLedger) (stats []ClassStats) {
	names := l.screen.Priorities
	for i := 0; i <= len(names) && len(names) > 0; i++ {
		class := ClassStats{Name: "other"}
		if i < len(names) {
			class.Name = names[i]
		}
		if rank := len(names) - i; rank < len(ranks) {
			class.Received, class.Processed, class.Shed = ranks[rank].Received, ranks[rank].Processed, ranks[rank].Shed
		}
		stats = append(stats, class)
	}
	return stats
}

func writeRuleMetrics(page prom.Page, lanes []LaneStats) {
	for _, family := range []struct {
		name, help, label string
		classes           func(LaneStats) []ClassStats
	}{
		{"lane_priority_records_total", "Records by priority and outcome.", "priority", func(l LaneStats) []ClassStats { return l.Priorities }},
		{"lane_key_records_total", "Records of the ten largest fairness keys, by outcome.", "key", func(l LaneStats) []ClassStats { return l.TopKeys }},
	} {
		page.Family(family.name, family.help)
		for _, lane := range lanes {
			for _, class := range family.classes(lane) {
				page.Value(family.name, float64(class.Processed), "lane", lane.Name, family.label, class.Name, "outcome", "processed")
				page.Value(family.name, float64(class.Shed), "lane", lane.Name, family.label, class.Name, "outcome", "shed")
			}
		}
	}
}

// metrics are 0 while their rule is off.
func (s RuleStats) metrics() []metric {
	sampling, dryRun, shedTo := orZero(s.Sampling), orZero(s.DryRun), orZero(s.ShedTo)
	return []metric{
		{"lane_lost_weight_total", "Under sampling, records that no survivor's weight stands for.", sampling.LostWeight},
		{"lane_would_shed_total", "Records that a dry run would have shed.", float64(dryRun.WouldShed)},
		{"lane_shed_written_total", "Shed records that --shed-to has kept.", float64(shedTo.Written)},
		{"lane_shed_dropped_total", "Shed records that --shed-to had no room for.", float64(shedTo.Dropped)},
	}
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
