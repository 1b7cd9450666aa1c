import { request } from "./api.js";
import { byId, fillTable, setText } from "./dom.js";
import { bytes, count, duration } from "./format.js";

const maxRows = 200;
const isLive = (site) => site.state === "live";
const urgency = (site) => ["missing", "silent", "stopped", "live"].indexOf(site.state);

// showSites lists the sites, those in trouble first, and returns them.
export async function showSites() {
  const sites = (await request("v1/sites")).sites ?? [];
  const rows = sites.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, maxRows).map((site) => [
    site.site, site.state, site.protocol, duration(site.lag_seconds), count(site.records_sent), bytes(site.bytes_sent),
  ]);
  fillTable("sites", ["Site", "State", "Protocol", "Lag", "Records sent", "Bytes sent"], rows, (column) => column < 3);
  rows.forEach(([, state], i) => byId("sites").rows[i + 1].classList.add(state));
  setText("sites-count", `${count(sites.filter(isLive).length)} of ${count(sites.length)} live${sites.length > maxRows ? `; the first ${maxRows}` : ""}`);
  return sites;
}
