// A reading is {at, stats}: an answer of /v1/stats, and when it came, in seconds.

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const laneOf = (reading, name) => reading.stats.lanes.find((lane) => lane.name === name);
export const lastSeconds = (timed, seconds) => timed.filter(({ at }) => timed.at(-1).at - at <= seconds);

// remember returns the readings to keep. They never span a restart, so any two give true rates.
export function remember(readings, reading, keptSeconds) {
  const last = readings.at(-1);
  const restarted = last && ["received", "invalid", "rejected"].some((name) => reading.stats[name] < last.stats[name]);
  if (restarted) return [reading];
  return lastSeconds([...readings, reading], keptSeconds);
}

// change is what happened in a lane between two readings.
export function change(from, to, name) {
  const [before, lane] = [laneOf(from, name), laneOf(to, name)];
  const gain = (read) => read(lane) - read(before);
  const gains = (read) => Object.fromEntries(Object.keys(read(lane)).map((key) => [key, gain((l) => read(l)[key] ?? 0)]));
  const [reasons, skipped] = [gains((l) => l.shed), gains((l) => l.skyline?.skipped ?? {})];
  return {
    lane, reasons, skipped, at: to.at, seconds: to.at - from.at, shed: sum(Object.values(reasons)),
    received: gain((l) => l.received), processed: gain((l) => l.processed), late: gain((l) => l.late),
    predicted: (before.predicted_rate + lane.predicted_rate) / 2,
    wouldShed: gain((l) => l.dry_run?.would_shed ?? 0), rejected: to.stats.rejected - from.stats.rejected,
  };
}

// changes are a lane's changes from each reading to the next. A lane can begin later than the gateway.
export function changes(readings, name) {
  const own = readings.filter((reading) => laneOf(reading, name));
  return own.slice(1).map((reading, i) => change(own[i], reading, name));
}
