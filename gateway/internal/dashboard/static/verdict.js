// The sentence at the top. A verdict is {tone, state, detail}, and reads "State detail".

import { count, duration, percent, plural, rate } from "./format.js";
import { change, changes, laneOf } from "./readings.js";

const judgedSeconds = 10;
const verdict = (tone) => (state, detail) => ({ tone, state, detail });
const [good, idle, warn, bad] = ["good", "idle", "warn", "bad"].map(verdict);

const remedies = {
  memory: "the memory cap is reached; raise --max-memory, or shorten --deadline.",
  stale: "records are older than --max-age when they arrive; check the senders' backlog and clocks.",
  refused: "the job refuses these records for good; the gateway's log has its answer.",
  unconfirmed: "the job does not answer within --sink-timeout; see why it hangs.",
  shutdown: "the gateway is stopping.",
  damaged: "the journal is damaged; check the disk.",
};

// overload tells a job that is too slow from one that only cannot ride out the bursts. rates are the arrivals at each reading.
function overload(recent, rates) {
  const gets = (recent.received + recent.rejected) / recent.seconds;
  const does = recent.lane.capacity_rate || recent.processed / recent.seconds;
  const [trough, peak] = [Math.min(...rates), Math.max(...rates)];
  // A few seconds can hold more than their share of the bursts.
  if (trough > does || gets > 1.25 * does) return `the job does ${rate(does)} and gets ${rate(gets)}; a faster job or less load would help.`;
  if (peak > does) return `the job does ${rate(does)} and gets bursts of ${rate(peak)}; a longer --deadline or a faster job would help.`;
  return `the job did not always answer within ${duration(recent.lane.deadline_seconds)}; a longer --deadline would help.`;
}

function laneVerdict(readings, name) {
  const own = readings.filter((reading) => laneOf(reading, name));
  const recent = change(own[0], own.at(-1), name);
  const { lane, shed, processed, late, received, rejected, wouldShed, reasons } = recent;
  const rates = changes(own, name).map((c) => (c.received + c.rejected) / c.seconds);
  const deadline = duration(lane.deadline_seconds);

  if (lane.job === "failing") return bad("Job failing", ": it answers with errors or cannot be reached; the gateway's log has the cause.");
  if (lane.job === "stalled") return bad("Job stalled", `: it needs over ${deadline} for one record; see why it hangs, or raise --deadline.`);
  if (shed > 0) {
    const reason = Object.keys(reasons).reduce((a, b) => (reasons[b] > reasons[a] ? b : a));
    return warn("Shedding", ` ${percent(shed / (shed + processed))}: ${remedies[reason] ?? overload(recent, rates)}`);
  }
  if (lane.spooled > 0) return warn("Spooling", `: ${plural(lane.spooled, "record")} on disk, to follow when the job has room; a faster job would clear them sooner.`);
  if (wouldShed > 0) return warn("Dry run", `, would shed ${percent(Math.min(wouldShed / received, 1))}: ${overload(recent, rates)}`);
  if (late > 0) return warn("Late", ` for ${percent(late / processed)}: ${overload(recent, rates)}`);
  return null;
}

export function gatewayVerdict(all) {
  const readings = all.filter(({ at }) => all.at(-1).at - at <= judgedSeconds);
  const [first, { at, stats }] = [readings[0], readings.at(-1)];
  const [received, invalid, rejected] = ["received", "invalid", "rejected"].map((name) => stats[name] - first.stats[name]);

  if (stats.disk?.failing) return bad("Refusing records", ": the journal cannot be written; free some disk space, or raise --max-disk.");
  const troubles = stats.lanes.map(({ name }) => ({ name, ...laneVerdict(readings, name) }));
  const worst = troubles.find(({ tone }) => tone === "bad") ?? troubles.find(({ tone }) => tone);
  if (worst) return stats.lanes.length === 1 ? worst : { ...worst, detail: worst.detail.replace(":", () => ` in the lane “${worst.name}”:`) };
  if (rejected > 0) return warn("Pushing back", ` on ${percent(rejected / (rejected + received))}: senders get 429 and must try again; a faster job or a longer --deadline would help.`);
  if (invalid > 0) return warn("Invalid input", `: ${percent(invalid / (invalid + received))} of it is no record; the senders' answers name the line and the cause.`);
  if (received > 0) {
    const deadline = duration(Math.max(...stats.lanes.map((lane) => lane.deadline_seconds)));
    return good("Keeping up", `: ${rate(received / (at - first.at))} arrive, and none is shed or takes over ${deadline}.`);
  }
  if (stats.received === 0) return idle("Waiting", ": no record has come yet; POST one to /v1/ingest.");
  if (readings.length === 1) return idle("Measuring", "…");
  return idle("Idle", `: ${count(stats.received)} received, and none just now.`);
}

export function coordinatorVerdict(sites, exact) {
  const [live, silent] = ["live", "silent"].map((state) => sites.filter((site) => site.state === state));
  if (sites.length === 0) return idle("Waiting", ": no site has reported yet; start a gateway with --upstream.");
  if (silent.length > 0) {
    const others = silent.length > 1 ? ` and ${count(silent.length - 1)} more` : "";
    return bad("Not exact", `: nothing from ${silent[0].site}${others} for ${duration(silent[0].silent_seconds)}; check the site and its link.`);
  }
  if (live.length === 0) return idle("Idle", ": every site has stopped.");
  if (!exact) return warn("Not exact", ": a site has shed records, lags, or has stopped or restarted; this passes one window after the last loss.");
  return good("Exact", `: the skyline covers every record of ${plural(live.length, "live site")}.`);
}
