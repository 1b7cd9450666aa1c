package api

import (
	"maps"
	"slices"
	"strconv"

	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
)

// splitMetric has one sample for each value of a label.
type splitMetric struct {
	name, help, label string
	values            map[string]uint64
}

func laneMetrics(s stats.Lane) []metric {
	return slices.Concat(ruleMetrics(s.Rules), historyMetrics(orZero(s.History)), []metric{
		{"lane_received_total", "Records that the lane received.", float64(s.Received)},
		{"lane_filtered_total", "Records that the lane's condition left out.", float64(s.Filtered)},
		{"lane_processed_total", "Records that the processor confirmed.", float64(s.Processed)},
		{"lane_late_total", "Processed records that took longer than the deadline.", float64(s.Late)},
		{"lane_pending_records", "Records that are not settled yet.", float64(s.Pending)},
		{"lane_spooled_records", "Pending records that wait on disk.", float64(s.Spooled)},
		{"lane_p_ratio", "P: records processed within the deadline, over those received.", s.P},
		{"lane_mean_p_ratio", "P of each period, at most 1, averaged over the periods with arrivals.", s.MeanP},
		{"lane_demand_ratio", "The capacity that would keep all within T now, over the capacity that there is.", s.Demand.Now},
		{"lane_peak_demand_ratio", "The capacity that would keep all within T at the load's expected peak, over the capacity that there is.", s.Demand.Peak},
		{"lane_shedding", "1 if the lane has shed a record in the last second or period.", prom.OneIf(s.State != "normal")},
		{"lane_job_up", "0 while the job fails or stalls.", prom.OneIf(s.Job == ratecontrol.Healthy)},
		{"lane_retries_total", "Calls that failed, and whose records went back to the queue.", float64(s.Retries)},
		{"lane_program_restarts_total", "Times that the lane's exec: program ended and had to be started again.", float64(s.Restarts)},
		{"lane_deadline_seconds", "The deadline T.", s.DeadlineSeconds},
		{"lane_arrival_rate", "Records a second that arrived in the last period.", s.ArrivalRate},
		{"lane_predicted_rate", "Records a second expected in this period.", s.PredictedRate},
		{"lane_processing_rate", "Records a second processed in the last period.", s.ProcessingRate},
		{"lane_capacity_rate", "Records a second that the job can do, by the model; it may be too low until the job has been saturated.", s.CapacityRate},
		{"lane_batch_records", "The largest batch that would be sent.", float64(s.BatchRecords)},
		{"lane_concurrency", "Calls that the job is given to work on at once.", float64(s.Concurrency)},
		{"lane_round_trip_seconds", "The job's time for a single record.", s.RoundTripSeconds},
		{"lane_job_model_workers", "Calls that the job has been seen to work on at once.", float64(s.JobModel.Workers)},
		{"lane_job_model_workers_bounded", "1 once calls have been seen to wait for a worker.", prom.OneIf(s.JobModel.WorkersBounded)},
		{"lane_job_model_round_trip_seconds", "The part of a call that occupies no worker.", s.JobModel.RoundTripSeconds},
		{"lane_job_model_request_seconds", "Work that a request costs besides its records.", s.JobModel.RequestSeconds},
		{"lane_job_model_record_seconds", "Work that one more record costs.", s.JobModel.RecordSeconds},
		{"lane_job_model_jitter", "The standard deviation of the logarithm of a call's work.", s.JobModel.Jitter},
		{"lane_job_model_max_request_rate", "Requests a second that the job allows; 0 for no known limit.", s.JobModel.MaxRequestRate},
		{"lane_job_model_max_calls", "Calls at once that the job allows; 0 for no known limit.", float64(s.JobModel.MaxCalls)},
		{"lane_job_model_max_request_bytes", "The size of a request that the job allows; 0 for no known limit.", float64(s.JobModel.MaxRequestBytes)},
		{"lane_ring_bytes", "Memory that the ring holds.", float64(s.RingBytes)},
		{"lane_ring_high_water_bytes", "The most memory that the ring has held.", float64(s.HighWaterBytes)},
		{"lane_key_time_points_total", "Times that the zones were redrawn.", float64(s.KeyTimePoints)},
	})
}

func splitMetrics(s stats.Lane) []splitMetric {
	z := s.Zones
	return []splitMetric{
		{"lane_shed_total", "Records that were shed.", "reason", s.Shed},
		{"lane_resizes_total", "Times that the ring changed its size.", "direction", map[string]uint64{"grow": s.Grows, "shrink": s.Shrinks}},
		{"lane_zone_records", "The size of each zone. Free room counts in records of the recent mean size.", "zone", map[string]uint64{
			"idle": uint64(z.Idle), "input": uint64(z.Input), "waiting": uint64(z.Waiting),
			"discard": uint64(z.Discard), "in_flight": uint64(z.InFlight), "window": uint64(z.Window),
		}},
	}
}

func writeLaneMetrics(page prom.Page, lanes []stats.Lane) {
	for i, family := range laneMetrics(stats.Lane{}) {
		page.Family(family.name, family.help)
		for _, lane := range lanes {
			page.Value(family.name, laneMetrics(lane)[i].value, "lane", lane.Name)
		}
	}
	for i, family := range splitMetrics(stats.Lane{}) {
		page.Family(family.name, family.help)
		for _, lane := range lanes {
			values := splitMetrics(lane)[i].values
			for _, key := range slices.Sorted(maps.Keys(values)) {
				page.Value(family.name, float64(values[key]), "lane", lane.Name, family.label, key)
			}
		}
	}
}

func writeAges(page prom.Page, lanes []stats.Lane) {
	const name = "lane_age_seconds"
	page.Histogram(name, "Time from a record's arrival to its confirmation.")
	for _, lane := range lanes {
		var records float64
		for i, count := range lane.Ages.Counts {
			bound := "+Inf"
			if i < len(stats.AgeBoundsSeconds) {
				bound = strconv.FormatFloat(stats.AgeBoundsSeconds[i], 'g', -1, 64)
			}
			records += float64(count)
			page.Value(name+"_bucket", records, "lane", lane.Name, "le", bound)
		}
		page.Value(name+"_sum", lane.Ages.SumSeconds, "lane", lane.Name)
		page.Value(name+"_count", records, "lane", lane.Name)
	}
}

func writeRuleMetrics(page prom.Page, lanes []stats.Lane) {
	for _, family := range []struct {
		name, help, label string
		classes           func(stats.Lane) []stats.Class
	}{
		{"lane_priority_records_total", "Records by priority and outcome.", "priority", func(l stats.Lane) []stats.Class { return l.Priorities }},
		{"lane_key_records_total", "Records of the ten largest fairness keys, by outcome.", "key", func(l stats.Lane) []stats.Class { return l.TopKeys }},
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

// ruleMetrics are 0 while their rule is off.
func ruleMetrics(s stats.Rules) []metric {
	sampling, dryRun, shedTo, refusedTo := orZero(s.Sampling), orZero(s.DryRun), orZero(s.ShedTo), orZero(s.RefusedTo)
	return []metric{
		{"lane_lost_weight_total", "Under sampling, records that no survivor's weight stands for.", sampling.LostWeight},
		{"lane_would_shed_total", "Records that a dry run would have shed.", float64(dryRun.WouldShed)},
		{"lane_shed_written_total", "Shed records that --shed-to has kept.", float64(shedTo.Written)},
		{"lane_shed_dropped_total", "Shed records that --shed-to had no room for.", float64(shedTo.Dropped)},
		{"lane_refused_written_total", "Lines that the lane's --refused-to has kept.", float64(refusedTo.Written)},
		{"lane_refused_dropped_total", "Lines that the lane's --refused-to had no room for.", float64(refusedTo.Dropped)},
	}
}

// historyMetrics are 0 for a lane without history.
func historyMetrics(s stats.History) []metric {
	archive := orZero(s.Archive)
	return []metric{
		{"lane_history_bytes", "The size of the records in the history.", float64(s.Bytes)},
		{"lane_history_evicted_total", "Records that left the history early, for memory.", float64(s.Evicted)},
		{"lane_archive_written_total", "Records that --archive has kept.", float64(archive.Written)},
		{"lane_archive_dropped_total", "Records that --archive had no room for.", float64(archive.Dropped)},
	}
}
