package api

import (
	"maps"
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/gateway/stats"
)

func writeDiskMetrics(page prom.Page, s *stats.Disk) {
	if s == nil {
		return
	}
	c := s.Checkpoints
	for _, m := range []metric{
		{"journal_bytes", "The size of the journal.", float64(s.Bytes)},
		{"journal_max_bytes", "The limit on the journal's size: --max-disk.", float64(s.MaxBytes)},
		{"journal_syncs_total", "Group commits written and synced.", float64(s.Syncs)},
		{"journal_failures_total", "Journal writes that failed or did not fit.", float64(s.Failures)},
		{"journal_damaged_total", "Damaged pieces that were set aside.", float64(s.Damaged)},
		{"journal_torn_tails_total", "Unfinished writes that were cut at the start.", float64(s.TornTails)},
		{"journal_failing", "1 while the journal is full or failing, so that requests get 503.", prom.OneIf(s.Failing)},
		{"checkpoints_total", "Checkpoints taken.", float64(c.Taken)},
		{"checkpoint_failures_total", "Checkpoints that failed.", float64(c.Failed)},
		{"checkpoint_predicted_seconds", "The duration predicted for the last checkpoint.", c.PredictedSeconds},
		{"checkpoint_actual_seconds", "The duration of the last checkpoint.", c.ActualSeconds},
		{"checkpoint_interval_seconds", "The pause between checkpoints.", c.IntervalSeconds},
		{"checkpoint_forest", "1 while the random forest, and not the linear model, predicts checkpoints.", prom.OneIf(c.Model == "forest")},
		{"recovery_seconds", "How long this start took to recover.", c.RecoverySeconds},
	} {
		page.Single(m.name, m.help, m.value)
	}
	page.Family("checkpoint_feature_importance", "Each feature's share in the forest's prediction, by feature.")
	for _, name := range slices.Sorted(maps.Keys(c.Importances)) {
		page.Value("checkpoint_feature_importance", c.Importances[name], "feature", name)
	}
}
