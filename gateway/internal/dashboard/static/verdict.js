// The sentence at the top. A verdict is {tone, state, detail, weight}, and reads "State detail".
// Of several troubles the heaviest is told: the weight is about the share of records that it harms.

import { count, duration, percent, plural, rate } from "./format.js";
import { change, changes, laneOf, lastSeconds, sum } from "./readings.js";

const judgedSeconds = 10;
const verdict = (tone) => (state, detail, weight = 2) => ({ tone, state, detail, weight });
const [good, idle, warn, bad] = ["good", "idle", "warn", "bad"].map(verdict);
const largest = (counts) => Object.keys(counts).reduce((a, b) => (counts[b] > counts[a] ? b : a));
const offered = (c) => (c.received + c.rejected) / c.seconds;

const remedies = {
  memory: "the memory cap is reached; raise --max-memory, or shorten --deadline.",
  stale: "records are older than --max-age when they arrive; check the senders' backlog and clocks.",
  refused: "the job refuses these records for good; the gateway's log has its answer.",
  unconfirmed: "the job does not answer within --sink-timeout; see why it hangs.",
  shutdown: "the gateway is stopping.",
  damaged: "the journal is damaged; check the disk.",
};

// overload tells a job that is too slow from one that only cannot ride out the bursts.
// The harm outlasts its cause, so the load is judged up to the last arrival.
function overload(all) {
  const load = lastSeconds(all.slice(0, all.findLastIndex(offered) + 1), judgedSeconds);
  if (load.length === 0) return "the job is working off a backlog; a faster job would help.";
  const capacities = load.map((c) => c.lane.capacity_rate).sort((a, b) => a - b);
  const does = capacities[capacities.length >> 1];
  const gets = sum(load.map((c) => offered(c) * c.seconds)) / sum(load.map((c) => c.seconds));
  const [trough, peak] = [Math.min(...load.map(offered)), Math.max(...all.map(offered))];
  // A few seconds can hold more than their share of the bursts.
  if (trough > does || gets > 1.25 * does) return `the job does ${rate(does)} and gets ${rate(gets)}; a faster job or less load would help.`;
  if (peak > does) return `the job does ${rate(does)} and gets bursts of ${rate(peak)}; a longer --deadline or a faster job would help.`;
  return `the job did not always answer within ${duration(all.at(-1).lane.deadline_seconds)}; a longer --deadline would help.`;
}

function* laneTroubles(readings, name) {
  const own = lastSeconds(readings, judgedSeconds).filter((reading) => laneOf(reading, name));
  const { lane, seconds, shed, processed, late, received, wouldShed, reasons, skipped } = change(own[0], own.at(-1), name);
  const cause = () => overload(changes(readings, name));

  if (lane.job !== "ok" && received + shed + lane.pending === 0) {
    yield warn("Idle", ": the last call to the job went wrong, and no record has come since.", 0);
  } else if (lane.job === "failing") {
    yield bad("Job failing", ": it answers with errors or cannot be reached; the gateway's log has the cause.");
  } else if (lane.job === "stalled") {
    yield bad("Job stalled", `: it needs over ${duration(lane.deadline_seconds)} for one record; see why it hangs, or raise --deadline.`);
  }
  if (shed > 0) {
    const share = shed / (shed + processed);
    yield warn("Shedding", ` ${percent(share)}: ${remedies[largest(reasons)] ?? cause()}`, share);
  }
  if (sum(Object.values(skipped)) > 0) {
    const share = Math.min(sum(Object.values(skipped)) / processed, 1);
    yield warn("Skipping", ` ${percent(share)}: the field “${largest(skipped)}” is missing or unusable; check --skyline and --time.`, share);
  }
  if (wouldShed > 0) {
    const share = lane.dry_run.would_shed / lane.received;
    yield warn("Dry run", `, would have shed ${percent(share)}: ${cause()}`, share);
  }
  // These lose nothing, or nothing yet.
  if (late > 0) yield warn("Late", ` for ${percent(late / processed)}: ${cause()}`, late / processed / 100);
  if (lane.spooled > 0) yield warn("Spooling", `: ${plural(lane.spooled, "record")} on disk, to follow when the job has room; a faster job would clear them sooner.`, 0.01);
  const neverClears = seconds >= 3 && lastSeconds(own, 3).every((reading) => laneOf(reading, name).pending > 0);
  if (neverClears && shed + processed === 0) {
    yield warn("No progress", `: ${plural(lane.pending, "record")} pending, and the job has confirmed none for ${duration(seconds)}; see whether it hangs.`, 0);
  } else if (neverClears && shed + processed < 0.75 * received) {
    yield warn("Falling behind", ` by ${plural(lane.pending, "record")}: ${cause()}`, 0);
  }
}

function* troubles(readings, stats, { received, invalid, rejected }) {
  if (stats.disk?.failing) yield bad("Refusing records", ": the journal cannot be written; free some disk space, or raise --max-disk.");
  for (const { name } of stats.lanes) {
    const where = stats.lanes.length > 1 ? ` in the lane “${name}”:` : ":";
    for (const trouble of laneTroubles(readings, name)) yield { ...trouble, detail: trouble.detail.replace(":", () => where) };
  }
  if (rejected > 0) {
    const share = rejected / (rejected + received);
    yield warn("Pushing back", ` on ${percent(share)}: senders get 429 and must try again; a faster job or a longer --deadline would help.`, share);
  }
  if (invalid > 0) {
    const share = invalid / (invalid + received);
    yield warn("Invalid input", `: ${percent(share)} of it is no record; the senders' answers name the line and the cause.`, share);
  }
}

// pastLosses is for those who send first and look later.
function pastLosses(stats) {
  const losses = stats.lanes.flatMap((lane) => [
    ...Object.entries(lane.shed).map(([reason, records]) => [records, `shed (${reason})`]),
    ...Object.entries(lane.skyline?.skipped ?? {}).map(([field, records]) => [records, `left out of the skyline (field “${field}”)`]),
  ]);
  const [records, fate] = losses.reduce((a, b) => (b[0] > a[0] ? b : a), [stats.invalid, "invalid"]);
  return records > 0 ? `, ${count(records)} ${fate}` : "";
}

export function gatewayVerdict(readings) {
  const [first, { at, stats }] = [lastSeconds(readings, judgedSeconds)[0], readings.at(-1)];
  const [received, invalid, rejected] = ["received", "invalid", "rejected"].map((name) => stats[name] - first.stats[name]);
  const [heaviest] = [...troubles(readings, stats, { received, invalid, rejected })].sort((a, b) => b.weight - a.weight);
  if (heaviest) return heaviest;

  const most = (read) => Math.max(...stats.lanes.map(read));
  if (received > 0) {
    const load = received < 2 * judgedSeconds ? `${plural(received, "record")} just came` : `${rate(received / (at - first.at))} arrive`;
    return good("Keeping up", `: ${load}, and none is shed or takes over ${duration(most((lane) => lane.deadline_seconds))}.`);
  }
  if (stats.received + stats.invalid === 0) return idle("Waiting", ": no record has come yet; POST one to /v1/ingest.");
  if (first.at === at) return idle("Measuring", "…");
  if (most((lane) => lane.pending) > 0) return idle("Draining", `: ${plural(most((lane) => lane.pending), "record")} pending, and none arriving.`);
  return idle("Idle", `: ${count(stats.received)} received so far${pastLosses(stats)}.`);
}

export function coordinatorVerdict(sites, exact) {
  const [live, silent] = [["live"], ["silent", "missing"]].map((states) => sites.filter((site) => states.includes(site.state)));
  if (sites.length === 0) return idle("Waiting", ": no site has reported yet; start a gateway with --upstream.");
  if (silent.length > 0) {
    const others = silent.length > 1 ? ` and ${count(silent.length - 1)} more` : "";
    return bad("Not exact", `: nothing from ${silent[0].site}${others} for ${duration(silent[0].silent_seconds)}; check the site and its link.`);
  }
  if (live.length === 0) return idle("Idle", ": every site has stopped.");
  if (!exact) return warn("Not exact", ": a site has shed records, lags, or has stopped or restarted; this passes one window after the last loss.");
  return good("Exact", `: the skyline covers every record of ${plural(live.length, "live site")}.`);
}
