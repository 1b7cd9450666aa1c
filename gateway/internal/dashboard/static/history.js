import { request } from "./api.js";

const keptSeconds = 3600;

// newHistory returns a function that gives a lane's figures by the second. It asks the gateway only for those that are new.
export function newHistory() {
  let [samples, key] = [[], ""];
  return async (lane, started) => {
    const known = key === lane + started ? samples : [];
    const rows = await request(`dashboard/history?lane=${encodeURIComponent(lane)}&after=${known.at(-1)?.at ?? 0}`);
    const fresh = rows.map(([at, received, rejected, processed, late, shed, predicted, oldest, deadline]) =>
      ({ at, received, rejected, processed, late, shed, predicted, oldest, deadline }));
    [samples, key] = [[...known, ...fresh].slice(-keptSeconds), lane + started];
    return samples;
  };
}
