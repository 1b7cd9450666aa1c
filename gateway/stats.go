package gateway

import (
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// Stats is the answer of /v1/stats.
type Stats struct {
	Received       uint64        `json:"received"`
	Invalid        uint64        `json:"invalid"`
	Rejected       uint64        `json:"rejected"`
	Connections    int           `json:"connections"`
	MemoryBytes    int           `json:"memory_bytes"`
	MaxMemoryBytes int           `json:"max_memory_bytes"`
	Disk           *DiskStats    `json:"disk,omitempty"`
	Lanes          []LaneStats   `json:"lanes"`
	Queries        queries.Stats `json:"queries"`

	MonitorStats
}

// LaneStats is one consistent reading of a lane. Rates are in records per second.
type LaneStats struct {
	Name      string            `json:"name"`
	Received  uint64            `json:"received"`
	Processed uint64            `json:"processed"`
	Late      uint64            `json:"late"`
	Shed      map[string]uint64 `json:"shed"`
	Pending   uint64            `json:"pending"`
	Spooled   int               `json:"spooled"` // of the pending
	P         float64           `json:"p"`
	MeanP     float64           `json:"p_mean"`

	State            string             `json:"state"` // "normal" or "shedding"
	Job              ratecontrol.Health `json:"job"`
	DeadlineSeconds  float64            `json:"deadline_seconds"`
	OldestAgeSeconds float64            `json:"oldest_age_seconds"` // of the records processed in about the last second
	Zones            ratecontrol.Zones  `json:"zones"`

	ArrivalRate      float64 `json:"arrival_rate"`
	PredictedRate    float64 `json:"predicted_rate"`
	ProcessingRate   float64 `json:"processing_rate"`
	CapacityRate     float64 `json:"capacity_rate"`
	BatchRecords     int     `json:"batch_records"`
	Concurrency      int     `json:"concurrency"`
	RoundTripSeconds float64 `json:"round_trip_seconds"`

	JobModel ratecontrol.JobModel `json:"job_model"`

	RingBytes      int    `json:"ring_bytes"`
	HighWaterBytes int    `json:"high_water_bytes"`
	KeyTimePoints  uint64 `json:"key_time_points"`
	Grows          uint64 `json:"grows"`
	Shrinks        uint64 `json:"shrinks"`

	RuleStats
	History *HistoryStats  `json:"history,omitempty"`
	Skyline *skyline.Stats `json:"skyline,omitempty"`

	ages ageHistogram
}

// Stats reads the gateway's accounts.
func (g *Gateway) Stats() Stats {
	stats := Stats{
		Invalid: g.invalid.Load(), Rejected: g.rejected.Load(), Connections: g.limit.Open(),
		MemoryBytes: g.budget.Pool.UsedBytes(), MaxMemoryBytes: g.config.MaxMemoryBytes, MonitorStats: orZero(g.reading.Load()),
	}
	stats.Disk = g.store.stats()
	stats.Queries = g.queries.registry.Stats()
	// Between commits, every lane has received the same since it began.
	g.commitMu.Lock()
	stats.Received = g.received.Load()
	lanes := g.lanes
	for _, l := range lanes {
		stats.Lanes = append(stats.Lanes, l.stats())
	}
	g.commitMu.Unlock()
	for i, l := range lanes {
		if processor, ok := l.processor.(*skyline.Processor); ok {
			stats.Lanes[i].Skyline = new(processor.Stats())
		}
	}
	return stats
}

func (l *lane) stats() LaneStats {
	l.mu.Lock()
	s, ages, rules := l.dispatcher.Status(), l.ages, l.ruleStats()
	history, oldest := l.historyStats(s.Zones.Window), l.oldest.read(l.clock.now())
	l.mu.Unlock()
	state := "normal"
	if s.Shedding {
		state = "shedding"
	}
	return LaneStats{
		Name: l.name, Received: s.Received, Processed: s.Count(ratecontrol.Processed), Late: s.Late,
		Shed: s.ShedByReason(), Pending: s.Pending, Spooled: s.Spooled, P: s.P(), MeanP: s.MeanP,
		State: state, Job: s.Health, DeadlineSeconds: l.currentDeadline().Seconds(), OldestAgeSeconds: oldest.Seconds(), Zones: s.Zones,
		ArrivalRate: s.ArrivalRate, PredictedRate: s.PredictedRate, ProcessingRate: s.ProcessingRate, CapacityRate: s.CapacityRate,
		BatchRecords: s.BatchRecords, Concurrency: s.Concurrency, RoundTripSeconds: s.RoundTrip.Seconds(), JobModel: s.Job,
		RingBytes: s.HeldBytes, HighWaterBytes: s.HighWaterBytes, KeyTimePoints: s.KeyTimePoints, Grows: s.Grows, Shrinks: s.Shrinks,
		RuleStats: rules, History: history, ages: ages,
	}
}
