import { request, requestText, token } from "./api.js";
import { redrawCharts } from "./chart.js";
import { newConsole } from "./console.js";
import { byId, setText } from "./dom.js";
import { showEpisodes } from "./episodes.js";
import { clock, duration, seconds } from "./format.js";
import { newLanes } from "./lanes.js";
import { showSites } from "./sites.js";
import { newSkyline } from "./skyline.js";
import { startTheme } from "./theme.js";

const pauseMs = 500;
const startKey = "tidegate-started";
const routes = new Set(document.body.dataset.routes.split(" "));
const panels = document.querySelector("main");
let paused = false;
let failed = false;

function showVerdict({ tone, state, detail }) {
  byId("verdict").className = tone;
  setText("verdict-state", state);
  setText("verdict-detail", detail);
  document.title = `${state} · Tidegate`;
}

// showStart tells of a restart since this tab last looked, even if the page has been loaded anew.
function showStart({ started, at }) {
  const first = sessionStorage.getItem(startKey) ?? started;
  sessionStorage.setItem(startKey, first);
  byId("restarted").hidden = first === started;
  setText("restarted", `Tidegate restarted at ${clock(seconds(started))}; the charts and episodes begin there.`);
  if (byId("uptime")) setText("uptime", `up for ${duration(Math.max(Math.round(seconds(at) - seconds(started)), 1))}, since ${clock(seconds(started))}`);
}

// newRefresh returns a function that brings all panels up to date, and gives the verdict.
function newRefresh() {
  const shows = routes.has("/v1/sites") ? [showSites] : [newLanes(), newConsole()];
  if (routes.has("/v1/skyline")) shows.push(newSkyline());
  return async () => {
    const diagnosis = await request("v1/diagnosis");
    await Promise.all(shows.map((show) => show(diagnosis)));
    showEpisodes(diagnosis.findings);
    showStart(diagnosis);
    return diagnosis.summary;
  };
}

async function askForToken(refusal) {
  const form = byId("sign-in");
  const detail = refusal.status === 403 ? refusal.message : token.get() ? "that token is not in --token-file" : "give a token of --token-file";
  showVerdict({ tone: "warn", state: "Token needed", detail: `: ${detail}.` });
  token.forget();
  [form.hidden, panels.hidden, byId("forget").hidden] = [false, true, true];
  byId("token").focus();
  await new Promise((resolve) => {
    form.onsubmit = (event) => resolve(event.preventDefault());
  });
  token.set(byId("token").value.trim());
  form.reset();
  form.hidden = true;
  byId("pause").focus();
}

// A restart with other flags can change which panels there are.
async function reloadIfChanged() {
  if (!(await requestText("./")).includes(`"${document.body.dataset.routes}"`)) location.reload();
}

async function update(refresh) {
  try {
    if (failed) await reloadIfChanged();
    const verdict = await refresh();
    if (!paused) showVerdict(verdict);
    [failed, panels.hidden, byId("forget").hidden] = [false, false, !token.get()];
  } catch (error) {
    if (error.status === 401 || error.status === 403) return askForToken(error);
    if (error.status === undefined) reportError(error); // the page's own fault
    showVerdict({ tone: "bad", state: "No reading", detail: `: ${error.message}; the page keeps trying.` });
    failed = true;
  }
  panels.classList.toggle("stale", failed);
}

function setPaused(pause) {
  paused = pause;
  setText("pause", paused ? "Resume" : "Pause");
  byId("paused").hidden = !paused;
  setText("paused", `Paused at ${clock(Date.now() / 1000)}: the page stands still, and Tidegate goes on.`);
}

for (const panel of document.querySelectorAll("[data-needs]")) {
  if (!routes.has(panel.dataset.needs)) panel.remove();
}
byId("pause").addEventListener("click", () => setPaused(!paused));
byId("console")?.addEventListener("submit", () => setPaused(false));
byId("forget").addEventListener("click", () => {
  token.forget();
  location.reload();
});
startTheme(redrawCharts);

for (const refresh = newRefresh(); ; await new Promise((resolve) => setTimeout(resolve, pauseMs))) {
  if (!paused && !document.hidden) await update(refresh);
}
