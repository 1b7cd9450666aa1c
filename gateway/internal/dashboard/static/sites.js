import { request } from "./api.js";
import { setChildren, setText, tableRow } from "./dom.js";
import { bytes, count, duration } from "./format.js";

const maxRows = 200;
const isLive = (site) => site.state === "live";
const isText = (column) => column < 3;
const urgency = (site) => ["missing", "silent", "stopped", "live"].indexOf(site.state);

// showSites lists the sites, those in trouble first.
export async function showSites() {
  const sites = (await request("v1/sites")).sites ?? [];
  const rows = sites.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, maxRows).map((site) => tableRow([
    site.site, site.state, site.protocol, duration(site.lag_seconds), count(site.records_sent), bytes(site.bytes_sent),
  ], isText, { className: site.state }));
  setChildren("sites", [tableRow(["Site", "State", "Protocol", "Lag", "Records sent", "Bytes sent"], isText, { header: true }), ...rows]);
  setText("sites-count", `${count(sites.filter(isLive).length)} of ${count(sites.length)} live${sites.length > maxRows ? `; the first ${maxRows}` : ""}`);
}
