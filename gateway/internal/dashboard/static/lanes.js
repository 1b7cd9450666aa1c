// The panels of a gateway. Most show one lane.

import { request } from "./api.js";
import { timeChart } from "./chart.js";
import { byId, element, setChildren, setOptions } from "./dom.js";
import { compact, duration, rate, share } from "./format.js";
import { newHistory } from "./history.js";
import { showJob } from "./job.js";
import { showLedger } from "./ledger.js";
import { showOverview } from "./overview.js";
import { newRing } from "./ring.js";
import { legibleJSON } from "./text.js";

const dash = [6, 5];

const newCharts = () => [
  timeChart("rates", {
    height: 220, format: rate, tick: compact, lines: [
      { name: "offered", color: "blue", value: (s) => s.received + s.rejected },
      { name: "predicted", color: "violet", dash, value: (s) => s.predicted },
      { name: "processed", color: "green", value: (s) => s.processed },
    ],
  }),
  timeChart("p", {
    height: 160, format: share, tick: String, top: () => 1.05, lines: [
      { name: "each second", color: "green", value: (s) => (s.processed + s.shed ? (s.processed - s.late) / (s.processed + s.shed) : null) },
    ],
  }),
  timeChart("age", {
    height: 160, format: duration, lines: [
      { name: "oldest", color: "amber", value: (s) => s.oldest || null },
      { name: "T", color: "red", dash, value: (s) => s.deadline },
    ],
  }),
];

// newLanes returns a function that reads the gateway and draws it. Until a lane is chosen, it shows the one in the worst trouble.
export function newLanes() {
  const [choice, drawRing, charts, historyOf] = [byId("lane"), newRing(), newCharts(), newHistory()];
  let diagnosis = null;
  let stats = null;
  let chosen = false;

  async function draw() {
    const lane = stats.lanes.find(({ name }) => name === choice.value);
    const [samples, latest] = await Promise.all([historyOf(lane.name, diagnosis.started), request(`dashboard/latest?lane=${encodeURIComponent(lane.name)}`)]);
    if (lane.name !== choice.value) return;
    const findings = diagnosis.findings.filter((finding) => (finding.lane ?? lane.name) === lane.name);
    charts.forEach((drawChart) => drawChart(samples.slice(-byId("span").value), findings));
    showOverview(stats, lane.name, diagnosis.findings);
    drawRing(lane);
    showLedger(stats, lane);
    showJob(lane);
    setChildren("latest", latest.length ? latest.map((record) => element("li", {}, legibleJSON(record))) : [element("li", {}, "None yet.")]);
  }

  const redraw = () => draw().catch(() => {}); // the next reading reports it
  const choose = () => {
    chosen = true;
    redraw();
  };
  choice.addEventListener("change", choose);
  byId("span").addEventListener("change", redraw);
  byId("lanes").addEventListener("pointerdown", ({ target }) => {
    const row = target.closest("tr")?.rowIndex;
    if (!row) return;
    choice.selectedIndex = row - 1;
    choose();
  });

  return async (fresh) => {
    [diagnosis, stats] = [fresh, await request("v1/stats")];
    setOptions(choice, stats.lanes.map(({ name, label }) => [name, label ?? name]));
    const worst = diagnosis.findings.find((finding) => stats.lanes.some(({ name }) => name === finding.lane));
    if (worst && !chosen) choice.value = worst.lane;
    byId("lane-choice").hidden = stats.lanes.length < 2;
    await draw();
  };
}
