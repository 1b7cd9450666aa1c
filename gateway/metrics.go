package gateway

import (
	"maps"
	"slices"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/ratecontrol"
)

type metric struct {
	name, help string
	value      float64
}

// splitMetric has one sample for each value of a label.
type splitMetric struct {
	name, help, label string
	values            map[string]uint64
}

func (s LaneStats) metrics() []metric {
	return slices.Concat(s.RuleStats.metrics(), orZero(s.History).metrics(), []metric{
		{"lane_received_total", "Records that the lane received.", float64(s.Received)},
		{"lane_processed_total", "Records that the processor confirmed.", float64(s.Processed)},
		{"lane_late_total", "Processed records that took longer than the deadline.", float64(s.Late)},
		{"lane_pending_records", "Records that are not settled yet.", float64(s.Pending)},
		{"lane_spooled_records", "Pending records that wait on disk.", float64(s.Spooled)},
		{"lane_p_ratio", "Processed over received.", s.P},
		{"lane_mean_p_ratio", "Processed over arrived, averaged over periods.", s.MeanP},
		{"lane_shedding", "1 while the lane sheds.", prom.OneIf(s.State != "normal")},
		{"lane_job_up", "0 while the job fails or stalls.", prom.OneIf(s.Job == ratecontrol.Healthy)},
		{"lane_deadline_seconds", "The deadline T.", s.DeadlineSeconds},
		{"lane_arrival_rate", "Records a second that arrived in the last period.", s.ArrivalRate},
		{"lane_predicted_rate", "Records a second expected in this period.", s.PredictedRate},
		{"lane_processing_rate", "Records a second processed in the last period.", s.ProcessingRate},
		{"lane_capacity_rate", "Records a second that the job can do.", s.CapacityRate},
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

func (s LaneStats) splitMetrics() []splitMetric {
	z := s.Zones
	return []splitMetric{
		{"lane_shed_total", "Records that were shed.", "reason", s.Shed},
		{"lane_resizes_total", "Times that the ring changed its size.", "direction", map[string]uint64{"grow": s.Grows, "shrink": s.Shrinks}},
		{"lane_zone_records", "The size of each zone.", "zone", map[string]uint64{
			"idle": uint64(z.Idle), "input": uint64(z.Input), "waiting": uint64(z.Waiting),
			"discard": uint64(z.Discard), "in_flight": uint64(z.InFlight), "window": uint64(z.Window),
		}},
	}
}

func (g *Gateway) handleMetrics(ctx *fasthttp.RequestCtx) {
	ctx.SetContentType(prom.ContentType)
	page, stats := prom.Page{Out: ctx}, g.Stats()
	page.Single("received_total", "Records taken in.", float64(stats.Received))
	page.Single("invalid_total", "Pieces of input that were no record.", float64(stats.Invalid))
	page.Single("rejected_total", "Records of requests answered 429.", float64(stats.Rejected))
	page.Single("connections", "Open connections.", float64(stats.Connections))
	page.Single("memory_bytes", "Memory in use under the cap.", float64(stats.MemoryBytes))
	page.Single("max_memory_bytes", "The memory cap.", float64(stats.MaxMemoryBytes))
	page.Single("cpu_share_ratio", "CPU use in the last second, over the cores that the process may use.", stats.CPUShare)
	page.Single("memory_share_ratio", "Memory in real use, over the cap.", stats.MemoryShare)
	writeLaneMetrics(page, stats.Lanes)
	writeAges(page, stats.Lanes)
	writeDiskMetrics(page, stats.Disk)
	writeRuleMetrics(page, stats.Lanes)
	writeSkyline(page, stats.Lanes)
	page.Process()
}

func writeLaneMetrics(page prom.Page, lanes []LaneStats) {
	for i, family := range lanes[0].metrics() {
		page.Family(family.name, family.help)
		for _, lane := range lanes {
			page.Value(family.name, lane.metrics()[i].value, "lane", lane.Name)
		}
	}
	for i, family := range lanes[0].splitMetrics() {
		page.Family(family.name, family.help)
		for _, lane := range lanes {
			values := lane.splitMetrics()[i].values
			for _, key := range slices.Sorted(maps.Keys(values)) {
				page.Value(family.name, float64(values[key]), "lane", lane.Name, family.label, key)
			}
		}
	}
}

func writeSkyline(page prom.Page, lanes []LaneStats) {
	i := slices.IndexFunc(lanes, func(lane LaneStats) bool { return lane.Skyline != nil })
	if i < 0 {
		return
	}
	s := lanes[i].Skyline
	page.Single("skyline_records", "Records on the skyline.", float64(s.Size))
	page.Single("skyline_candidates", "Records that may yet be on the skyline.", float64(s.Candidates))
	page.Single("skyline_exact", "0 while the window lacks records.", prom.OneIf(s.Exact))
	page.Single("skyline_skewed_total", "Records dated ahead of the clock.", float64(s.Skewed))
	page.Single("skyline_expired_total", "Records that came older than the window.", float64(s.Expired))
	page.Single("skyline_over_memory_total", "Records left out for lack of memory.", float64(s.OverMemory))
	page.Single("skyline_sent_total", "Records that the coordinator has confirmed.", float64(s.Sent))
	page.Family("skyline_skipped_total", "Records skipped for a missing or unusable field.")
	for _, name := range slices.Sorted(maps.Keys(s.Skipped)) {
		page.Value("skyline_skipped_total", float64(s.Skipped[name]), "field", name)
	}
}

func writeAges(page prom.Page, lanes []LaneStats) {
	const name = "lane_age_seconds"
	page.Histogram(name, "Time from a record's arrival to its confirmation.")
	for _, lane := range lanes {
		var records float64
		for i, count := range lane.ages.counts {
			bound := "+Inf"
			if i < len(ageBoundsSeconds) {
				bound = strconv.FormatFloat(ageBoundsSeconds[i], 'g', -1, 64)
			}
			records += float64(count)
			page.Value(name+"_bucket", records, "lane", lane.Name, "le", bound)
		}
		page.Value(name+"_sum", lane.ages.sumSeconds, "lane", lane.Name)
		page.Value(name+"_count", records, "lane", lane.Name)
	}
}
