package api

import (
	"maps"
	"slices"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/gateway/stats"
)

type metric struct {
	name, help string
	value      float64
}

func (h *handlers) handleMetrics(ctx *fasthttp.RequestCtx) {
	ctx.SetContentType(prom.ContentType)
	page, s := prom.Page{Out: ctx}, h.Stats()
	page.Single("received_total", "Records taken in.", float64(s.Received))
	page.Single("invalid_total", "Pieces of input that were no record.", float64(s.Invalid))
	page.Single("rejected_total", "Records of requests answered 429.", float64(s.Rejected))
	page.Single("connections", "Open connections.", float64(s.Connections))
	page.Single("max_connections", "Connections that are sure to fit in the memory cap and the file limit.", float64(s.MaxConnections))
	page.Single("memory_bytes", "Memory in use under the cap.", float64(s.MemoryBytes))
	page.Single("max_memory_bytes", "The memory cap.", float64(s.MaxMemoryBytes))
	page.Single("cpu_share_ratio", "CPU use in the last second, over the cores that the process may use.", s.CPUShare)
	page.Single("memory_share_ratio", "Memory in real use, over the cap.", s.MemoryShare)
	page.Family("requests_refused_total", "Requests answered 400 or above, by status.")
	for _, status := range slices.Sorted(maps.Keys(s.RefusedRequests)) {
		page.Value("requests_refused_total", float64(s.RefusedRequests[status]), "status", strconv.Itoa(status))
	}
	page.Single("udp_dropped_total", "Datagrams for which a socket had no room.", float64(s.UDPDropped))
	writeStreams(page, s.Streams)
	writeSources(page, s.Sources)
	writeLaneMetrics(page, s.Lanes)
	writeWatermarks(page, s.Lanes)
	writeAges(page, s.Lanes)
	writeDiskMetrics(page, s.Disk)
	writeRuleMetrics(page, s.Lanes)
	writeSkyline(page, s.Lanes)
	writeQueries(page, s.Queries)
	page.Findings(h.Doctor.Diagnosis().Findings)
	page.Process(h.Program)
}

func streamMetrics(s stats.Stream) []metric {
	return []metric{
		{"stream_received_total", "Records taken into the stream.", float64(s.Received)},
		{"stream_invalid_total", "Pieces of the stream's input that were no record.", float64(s.Invalid)},
		{"stream_rejected_total", "Records of the stream's requests answered 429.", float64(s.Rejected)},
		{"stream_journal_bytes", "The size of the stream's journal.", float64(s.JournalBytes)},
		{"stream_stuck", "1 while a full journal or a failing job makes the stream refuse all records.", prom.OneIf(s.Stuck != "")},
	}
}

func writeStreams(page prom.Page, streams []stats.Stream) {
	for i, family := range streamMetrics(stats.Stream{}) {
		page.Family(family.name, family.help)
		for _, s := range streams {
			page.Value(family.name, streamMetrics(s)[i].value, "stream", s.Name)
		}
	}
}

func writeSources(page prom.Page, sources []stats.Source) {
	page.Family("source_lag_messages", "Messages that the consumer group has not acknowledged, as of the last 2 s, by source and stream.")
	for _, s := range sources {
		page.Value("source_lag_messages", float64(s.LagMessages), "source", s.Name, "stream", s.Stream)
	}
	page.Family("source_lag_seconds", "The age of the oldest message that was read and not acknowledged, by source and stream.")
	for _, s := range sources {
		page.Value("source_lag_seconds", s.LagSeconds, "source", s.Name, "stream", s.Stream)
	}
}

func writeWatermarks(page prom.Page, lanes []stats.Lane) {
	page.Family("lane_watermark_seconds", "The Unix time up to which windows are closed.")
	for _, lane := range lanes {
		if lane.Watermark != nil {
			page.Value("lane_watermark_seconds", lane.Watermark.Seconds, "lane", lane.Name)
		}
	}
}

func writeSkyline(page prom.Page, lanes []stats.Lane) {
	i := slices.IndexFunc(lanes, func(lane stats.Lane) bool { return lane.Skyline != nil })
	if i < 0 {
		return
	}
	s := lanes[i].Skyline
	page.Single("skyline_records", "Records on the skyline.", float64(s.Size))
	page.Single("skyline_candidates", "Records that may yet be on the skyline.", float64(s.Candidates))
	page.Single("skyline_exact", "0 while the skyline's window lacks records.", prom.OneIf(s.Exact))
	page.Single("skyline_skewed_total", "Records that the skyline skipped for being dated ahead of the clock.", float64(s.Skewed))
	page.Single("skyline_expired_total", "Records that came older than the window.", float64(s.Expired))
	page.Single("skyline_over_memory_total", "Records left out for lack of memory.", float64(s.OverMemory))
	page.Single("skyline_sent_total", "Records that the coordinator has confirmed.", float64(s.Sent))
	page.Family("skyline_skipped_total", "Records skipped for a missing or unusable field.")
	for _, name := range slices.Sorted(maps.Keys(s.Skipped)) {
		page.Value("skyline_skipped_total", float64(s.Skipped[name]), "field", name)
	}
}

func writeQueries(page prom.Page, s queries.Stats) {
	page.Family("queries", "Queries in each state.")
	page.Value("queries", float64(s.Running), "state", string(queries.Running))
	page.Value("queries", float64(s.Finished), "state", string(queries.Finished))
	page.Value("queries", float64(s.Stopped), "state", string(queries.Stopped))
	page.Single("query_rows", "Rows that the listed queries have given.", float64(s.Rows))
	page.Single("query_state_bytes", "Memory of the queries' state.", float64(s.StateBytes))
	page.Single("query_kept_bytes", "Memory of the queries' kept results.", float64(s.KeptBytes))
	page.Single("query_thinned", "Records that the running queries have passed over for their cost.", float64(s.Thinned))
	page.Single("query_undated_total", "Records whose time could not be read.", float64(s.Undated))
	page.Single("query_skewed_total", "Records that queries skipped for being dated ahead of the clock.", float64(s.Skewed))
	page.Single("query_expired_total", "Records that came after their window had closed.", float64(s.Expired))
	page.Single("query_tardy_total", "Records that came after some of their windows had closed.", float64(s.Tardy))
	page.Family("query_sink_rows", "Rows of the listed queries, by how they fared with their sinks.")
	page.Value("query_sink_rows", float64(s.Sinks.Sent), "outcome", "sent")
	page.Value("query_sink_rows", float64(s.Sinks.Refused), "outcome", "refused")
	page.Value("query_sink_rows", float64(s.Sinks.Missed), "outcome", "missed")
	page.Value("query_sink_rows", float64(s.Sinks.Pending), "outcome", "pending")
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
