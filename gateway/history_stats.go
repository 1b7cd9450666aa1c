package gateway

// HistoryStats is what a lane's history holds, and what became of the rest. It stands outside the ledger.
type HistoryStats struct {
	Records int         `json:"records"`
	Bytes   int         `json:"bytes"`
	Evicted uint64      `json:"evicted"` // records that left early, for memory
	Archive *QueueStats `json:"archive,omitempty"`
}

// historyStats is called with the lane's lock held.
func (l *lane) historyStats(records int) *HistoryStats {
	h := l.history
	if h == nil {
		return nil
	}
	stats := &HistoryStats{Records: records, Bytes: l.dispatcher.HistoryBytes(), Evicted: h.evicted}
	if h.archive != nil {
		stats.Archive = new(QueueStats(h.archive.Counts()))
	}
	return stats
}

// metrics are 0 for a lane without history.
func (s HistoryStats) metrics() []metric {
	archive := orZero(s.Archive)
	return []metric{
		{"lane_history_bytes", "The size of the records in the history.", float64(s.Bytes)},
		{"lane_history_evicted_total", "Records that left the history early, for memory.", float64(s.Evicted)},
		{"lane_archive_written_total", "Records that --archive has kept.", float64(archive.Written)},
		{"lane_archive_dropped_total", "Records that --archive had no room for.", float64(archive.Dropped)},
	}
}
