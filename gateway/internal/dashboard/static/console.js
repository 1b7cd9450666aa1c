// The query console. It runs one query of its own at a time, and can show any that the gateway has.

import { request } from "./api.js";
import { byId, fillTable, setOptions, setText } from "./dom.js";
import { plural } from "./format.js";

const shownRows = 50;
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

// A window's rows stay in the order of the query, and the newest window comes first.
function newestFirst(rows) {
  const windows = Map.groupBy(rows, (row) => row.window_end ?? row);
  return [...windows.values()].reverse().flat();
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
    setText("query-state", query ? [query.state, plural(query.rows, "row"), query.reason].filter(Boolean).join(", ") : "");

    const version = JSON.stringify([query?.name, query?.sql, query?.rows]);
    if (version === shown) return;
    const after = Math.max(query?.rows - shownRows, 0);
    const page = query && await request(`${pathOf(query.name)}/results?after=${after}&limit=${shownRows}`, { reviver: keepDigits });
    if (query && query.name !== choice.value) return;
    shown = version;
    showRows(newestFirst(page?.rows ?? []));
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
