// The panels that show one lane of a gateway.

import { request } from "./api.js";
import { chartSeconds, timeChart } from "./chart.js";
import { byId, element, setOptions, setText } from "./dom.js";
import { bytes, compact, duration, rate } from "./format.js";
import { showLedger } from "./ledger.js";
import { changes, laneOf, remember } from "./readings.js";
import { newRing } from "./ring.js";
import { gatewayVerdict } from "./verdict.js";

const dash = [6, 5];

const newCharts = () => [
  timeChart("rates", {
    height: 220, format: rate, tick: compact, lines: [
      { name: "offered", color: "blue", value: (c) => (c.received + c.rejected) / c.seconds },
      { name: "predicted", color: "violet", dash, value: (c) => c.predicted },
      { name: "processed", color: "green", value: (c) => c.processed / c.seconds },
    ],
  }),
  timeChart("p", {
    height: 160, format: (p) => p.toFixed(3), tick: String, top: () => 1.05, lines: [
      { name: "now", color: "green", value: (c) => (c.processed + c.shed ? c.processed / (c.processed + c.shed) : null) },
      { name: "since the start", color: "blue", dash, value: (c) => c.lane.p },
    ],
  }),
  timeChart("age", {
    height: 160, format: duration, lines: [
      { name: "oldest", color: "amber", value: (c) => c.lane.oldest_age_seconds || null },
      { name: "T", color: "red", dash, value: (c) => c.lane.deadline_seconds },
    ],
  }),
];

// newLanes returns a function that reads the gateway, draws, and gives the verdict.
export function newLanes() {
  const [choice, drawRing, charts] = [byId("lane"), newRing(), newCharts()];
  let readings = [];

  const draw = () => {
    const [lane, recent] = [laneOf(readings.at(-1), choice.value), changes(readings, choice.value)];
    drawRing(lane, recent.map((c) => c.lane));
    charts.forEach((drawChart) => drawChart(recent));
    showLedger(readings.at(-1).stats, lane);
  };
  choice.addEventListener("change", draw);

  return async () => {
    const stats = await request("v1/stats");
    readings = remember(readings, { stats, at: performance.now() / 1000 }, chartSeconds + 1);
    setOptions(choice, stats.lanes.map(({ name }) => [name, name]));
    byId("lane-choice").hidden = stats.lanes.length < 2;
    draw();
    showLink(stats.lanes.find((lane) => lane.skyline?.link)?.skyline.link);
    return gatewayVerdict(readings);
  };
}

function showLink(link) {
  if (!link) return;
  byId("link").hidden = false;
  const state = link.connected ? "connected" : `not connected, with ${bytes(link.queued_bytes)} queued: ${link.last_error ?? "no answer yet"}`;
  setText("link", `Site ${link.site} (${link.protocol}) and its coordinator are ${state}.`);
}

export async function showLatest() {
  const records = await request(`dashboard/latest?lane=${encodeURIComponent(byId("lane").value)}`);
  const texts = records.length ? records : ["None yet."];
  const list = byId("latest");
  if (texts.join("") !== list.textContent) list.replaceChildren(...texts.map((text) => element("li", {}, text)));
}
