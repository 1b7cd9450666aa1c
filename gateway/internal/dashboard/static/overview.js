// All lanes in one table, with the gateway's sources and its link to a coordinator.

import { byId, setChildren, setText, tableRow } from "./dom.js";
import { bytes, compact, count, duration, share, sum } from "./format.js";

const columns = ["Lane", "Streams", "Job", "In/s", "Out/s", "Received", "Late", "Shed", "Pending", "P"];
const isText = (column) => column < 3;

function laneRow(lane, chosen, findings) {
  const trouble = findings.find((finding) => finding.lane === lane.name && !finding.ended)?.severity ?? "";
  return tableRow([
    lane.label ?? lane.name, (lane.from ?? ["a query's rows"]).join(", "), lane.job, compact(Math.round(lane.arrival_rate)), compact(Math.round(lane.processing_rate)),
    count(lane.received), count(lane.late), count(sum(Object.values(lane.shed))), count(lane.pending), share(lane.p),
  ], isText, { className: `${trouble} ${lane.name === chosen ? "chosen" : ""}` });
}

function showNote(id, text) {
  byId(id).hidden = !text;
  setText(id, text);
}

function linkText(link) {
  const state = link.connected ? "connected" : `not connected, with ${bytes(link.queued_bytes)} queued: ${link.last_error ?? "no answer yet"}`;
  return `Site ${link.site} (${link.protocol}) and its coordinator are ${state}.`;
}

export function showOverview({ lanes, sources = [] }, chosen, findings) {
  setChildren("lanes", [tableRow(columns, isText, { header: true }), ...lanes.map((lane) => laneRow(lane, chosen, findings))]);
  const link = lanes.find((lane) => lane.skyline?.link)?.skyline.link;
  showNote("link", link ? linkText(link) : "");
  showNote("sources", sources.map((s) => `The lag of ${s.name} is ${count(s.lag_messages)} messages, and ${duration(s.lag_seconds)}.`).join(" "));
}
