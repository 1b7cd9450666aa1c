import { request } from "./api.js";
import { fillTable, setText } from "./dom.js";
import { bytes, count, duration } from "./format.js";

const maxRows = 200;
const isLive = (site) => site.state === "live";

// showSites lists the sites, those in trouble first, and returns them.
export async function showSites() {
  const sites = (await request("v1/sites")).sites ?? [];
  const rows = sites.toSorted((a, b) => isLive(a) - isLive(b)).slice(0, maxRows).map((site) => [
    site.site, site.state, site.protocol, duration(site.lag_seconds), count(site.records_sent), bytes(site.bytes_sent),
  ]);
  fillTable("sites", ["Site", "State", "Protocol", "Lag", "Records sent", "Bytes sent"], rows, (column) => column < 3);
  setText("sites-count", `${count(sites.filter(isLive).length)} of ${count(sites.length)} live${sites.length > maxRows ? `; the first ${maxRows}` : ""}`);
  return sites;
}
