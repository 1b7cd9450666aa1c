// What a lane has learnt of its job, and how that last failed.

import { definitions, setChildren, setText } from "./dom.js";
import { bytes, clock, count, duration, percent, plural, rate, rounded, seconds } from "./format.js";

function model({ capacity_rate, batch_records, concurrency, job_model: job }) {
  if (!job.workers) return [["Model", "none yet, since no call has been answered"]];
  const limits = [
    job.max_request_rate && `${rounded(job.max_request_rate)} requests a second`,
    job.max_calls && `${plural(job.max_calls, "call")} at once`,
    job.max_request_bytes && `${bytes(job.max_request_bytes)} a request`,
  ].filter(Boolean);
  return [
    ["Capacity", `${rate(capacity_rate)}, in batches of up to ${count(batch_records)}, ${count(concurrency)} at once`],
    ["Workers", `${job.workers_bounded ? "" : "at least "}${count(job.workers)}`],
    ["Cost", `${duration(job.request_seconds)} a request and ${duration(job.record_seconds)} a record; round trip ${duration(job.round_trip_seconds)}`],
    ["Limits", limits.join(", ") || "none seen"],
  ];
}

export function showJob(lane) {
  const { demand, last_error: error, watermark, refused_to: refusedTo } = lane;
  setText("job-name", lane.label ?? lane.name);
  setChildren("job", definitions([
    ...model(lane),
    demand.peak > 0 && ["Demand", `${percent(demand.now)} of the capacity now, ${percent(demand.peak)} at the peak`],
    ["Last error", error ? `${clock(seconds(error.at))}, ${error.text}` : "none"],
    lane.retries + lane.restarts > 0 && ["Retries", `${plural(lane.retries, "call")}${lane.restarts ? `; the program restarted ${plural(lane.restarts, "time")}` : ""}`],
    ["Refused", `${plural(lane.shed.refused, "record")}${refusedTo ? `; --refused-to has kept ${plural(refusedTo.written, "line")}` : ""}`],
    watermark && ["Watermark", `${watermark.seconds ? clock(watermark.seconds) : "no window has closed"}${watermark.held_by ? `, held by ${watermark.held_by}` : ""}`],
  ].filter(Boolean)));
}
