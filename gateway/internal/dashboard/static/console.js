// The query console. It runs one query of its own at a time, and can show any that the gateway has.

import { ignoreGone, open, request, unreachable } from "./api.js";
import { byId, element, setOptions, setText } from "./dom.js";
import { hintOf, showRows, stateOf } from "./rows.js";

const noRows = { columns: [], windows: [] };

// showError marks the mistake in the line itself, where it stays however that wraps.
function showError(message) {
  const [, cause, line, indent] = message.match(/^(.*)\n {2}(.*)\n {2}( *)\^$/) ?? [];
  if (!cause) return setText("query-error", message);
  const [before, rest] = [[...line].slice(0, indent.length).join(""), [...line].slice(indent.length).join("")];
  const mistake = rest.match(/^([\p{L}\p{N}_]+|.)/u)?.[0] ?? "";
  byId("query-error").replaceChildren(`${cause}\n${before}`, element("mark", {}, mistake || "\u00a0"), rest.slice(mistake.length));
}

// startTemporary returns the name of a query that the gateway keeps for as long as the connection lasts, or the plan for an EXPLAIN.
async function startTemporary(sql, signal) {
  const response = await open("v1/queries?rows=false", { method: "POST", body: JSON.stringify({ sql }), headers: { Accept: "text/event-stream" }, signal });
  if (response.headers.get("Content-Type") === "application/json") return response.json();
  const events = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (!text.includes("\n\n")) text += (await events.read().catch(unreachable)).value ?? (await unreachable());
  const first = JSON.parse(text.match(/^data: (.*)$/m)[1]);
  if (!first.name) throw new Error(first.reason);
  return { name: first.name, events }; // a reader that is collected would end the connection
}

// newConsole returns a function that refreshes the results.
export function newConsole() {
  const choice = byId("queries");
  let own = null;
  let shown = "";

  async function refresh(choose) {
    const queries = (await request("v1/queries")).queries ?? [];
    setOptions(choice, queries.length ? queries.map(({ name }) => [name, name === own?.name ? "this page's" : name]) : [["", "no query yet"]]);
    if (choose) choice.value = choose;
    const query = queries.find(({ name }) => name === choice.value);
    byId("remove").disabled = !query;

    const version = JSON.stringify(query);
    if (version === shown) return;
    const rows = query?.rows ? await request(`dashboard/rows?query=${encodeURIComponent(query.name)}`) : noRows;
    if (query && query.name !== choice.value) return;
    shown = version;
    setText("query-state", query ? stateOf(query, rows) : "");
    setText("query-hint", query ? hintOf(query) : "");
    setText("query-sql", query?.sql ?? "");
    showRows(rows);
  }

  async function run() {
    const connection = new AbortController();
    const started = await startTemporary(byId("sql").value, connection.signal);
    setText("query-plan", started.plan ?? "");
    if (started.plan) return;
    own?.connection.abort();
    own = { ...started, connection };
    await refresh(own.name);
  }

  async function remove() {
    if (choice.value !== own?.name && !confirm(`Remove the query ${choice.value} and its results, for everyone?`)) return;
    await request(`v1/queries/${encodeURIComponent(choice.value)}`, { method: "DELETE" });
    byId("sql").focus(); // the button is about to be disabled
    await refresh();
  }

  const reporting = (action) => (event) => {
    event.preventDefault();
    setText("query-error", "");
    action().catch((error) => showError(error.message));
  };
  byId("console").addEventListener("submit", reporting(run));
  byId("remove").addEventListener("click", reporting(remove));
  choice.addEventListener("change", reporting(refresh));
  byId("sql").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("console").requestSubmit();
  });
  addEventListener("pagehide", () => own?.connection.abort()); // a browser may keep a page that has been left

  return () => refresh().catch(ignoreGone);
}
