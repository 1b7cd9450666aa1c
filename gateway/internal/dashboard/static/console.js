// The query console. It runs one query of its own at a time, and can show any that the gateway has.

import { request } from "./api.js";
import { byId, fillTable, setOptions, setText } from "./dom.js";
import { plural } from "./format.js";

const shownRows = 50;
const maxWindowRows = 5000;
const maxColumns = 50;
const maxCellLength = 200;

const pathOf = (name) => `v1/queries/${encodeURIComponent(name)}`;

// keepDigits saves the integers that a double would round.
const keepDigits = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source ? JSON.rawJSON(context.source) : value;

function cellText(value) {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return text.length > maxCellLength ? `${text.slice(0, maxCellLength)}…` : text;
}

function showRows(rows) {
  const isBound = (name) => name === "window_start" || name === "window_end"; // these would fill a phone's width
  const names = [...new Set(rows.flatMap(Object.keys))].sort((a, b) => isBound(a) - isBound(b)).slice(0, maxColumns);
  const cells = rows.map((row) => names.map((name) => (Object.hasOwn(row, name) ? cellText(row[name]) : "")));
  fillTable("rows", names, cells, (column) => rows.some((row) => typeof row[names[column]] === "string"));
}

// newestRows gives the newest window first, each from its first row on, since those count most in an ordered result.
async function newestRows(query, wanted = shownRows) {
  const after = Math.max(query.rows - wanted, 0);
  const page = await request(`${pathOf(query.name)}/results?after=${after}&limit=${query.rows - after}`, { reviver: keepDigits });
  const windows = [...Map.groupBy(page.rows, (row) => row.window_end ?? row).values()];
  if (page.rows[0]?.window_end && (after > 0 || page.missed > 0)) windows.shift(); // it may have begun earlier
  if (windows.length === 0 && wanted < maxWindowRows) return newestRows(query, Math.min(wanted * 10, maxWindowRows));
  return windows.reverse().flat().slice(0, shownRows);
}

function stateOf(query, rows) {
  const parts = [query.state, plural(query.rows, "row"), query.reason];
  if (query.rows === 0 && query.state === "running") parts.push("a window's rows come when it closes");
  if (rows.length < query.rows) parts.push(rows.length ? `${rows.length} shown` : "too many in one window to show; add LIMIT");
  return parts.filter(Boolean).join(", ");
}

// newConsole returns a function that refreshes the results.
export function newConsole() {
  const choice = byId("queries");
  let own = null;
  let shown = "";

  async function refresh(choose) {
    const queries = (await request("v1/queries")).queries ?? [];
    setOptions(choice, queries.length ? queries.map(({ name }) => [name, name]) : [["", "no query yet"]]);
    if (choose) choice.value = choose;
    const query = queries.find(({ name }) => name === choice.value);
    byId("remove").disabled = !query;

    const version = JSON.stringify(query);
    if (version === shown) return;
    const rows = query?.rows ? await newestRows(query) : [];
    if (query && query.name !== choice.value) return;
    shown = version;
    setText("query-state", query ? stateOf(query, rows) : "");
    setText("query-sql", query?.sql ?? "");
    showRows(rows);
  }

  // The page's own query must not outlive it. It may be gone already.
  const removeOwn = () => own && request(pathOf(own), { method: "DELETE", keepalive: true }).catch(() => {});

  async function run() {
    const name = `console-${Math.random().toString(36).slice(2, 8)}`;
    await request("v1/queries", { method: "POST", body: JSON.stringify({ name, sql: byId("sql").value }) });
    const removed = removeOwn();
    own = name;
    await removed;
    await refresh(name);
  }

  async function remove() {
    if (choice.value !== own && !confirm(`Remove the query ${choice.value} and its results, for everyone?`)) return;
    await request(pathOf(choice.value), { method: "DELETE" });
    byId("sql").focus(); // the button is about to be disabled
    await refresh();
  }

  const reporting = (action) => (event) => {
    event.preventDefault();
    setText("query-error", "");
    action().catch((error) => setText("query-error", error.message));
  };
  byId("console").addEventListener("submit", reporting(run));
  byId("remove").addEventListener("click", reporting(remove));
  choice.addEventListener("change", reporting(refresh));
  byId("sql").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("console").requestSubmit();
  });
  addEventListener("pagehide", removeOwn);

  // Another client may remove a query between the two requests.
  return () => refresh().catch((error) => {
    if (error.status !== 404) throw error;
  });
}
