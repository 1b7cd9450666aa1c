// A query's results, and what its status says of them.

import { element, setChildren, tableRow } from "./dom.js";
import { count, plural, sum } from "./format.js";
import { isolated, legibleJSON } from "./text.js";

const cell = (text = "") => (/^[{[]/.test(text) ? legibleJSON(text) : isolated(text));

function heading({ start, end, total, headless, rows }, columns) {
  const part = headless ? `, of which the first are no longer kept` : rows.length < total ? `, of which the first ${count(rows.length)} are shown` : "";
  const text = `${end ? `${start} to ${end}` : "Window"}: ${plural(total, "row")}${part}`;
  return element("tr", { className: "window" }, element("th", { colSpan: Math.max(columns, 1) }, text));
}

export function showRows({ columns, windowed, windows }) {
  const isText = (i) => columns[i].text;
  setChildren("rows", [
    tableRow(columns.map(({ name }) => isolated(name)), isText, { header: true }),
    ...windows.flatMap((window) => [
      ...(windowed ? [heading(window, columns.length)] : []),
      ...window.rows.map((row) => tableRow(columns.map((_, i) => cell(row[i])), isText)),
    ]),
  ]);
}

export function stateOf(query, { windowed, windows, columns, more_columns }) {
  const shown = sum(windows.map(({ rows }) => rows.length));
  return [
    query.state, plural(query.rows, "row"), query.reason,
    shown < query.rows && `${count(shown)} shown`,
    shown > 1 && (windowed ? "the newest window first" : "the newest first"),
    more_columns && `only the first ${columns.length} columns`,
  ].filter(Boolean).join(", ");
}

// hintOf says why a query has no row, and what it has had to leave out.
export function hintOf({ state, rows, records, unseen, groups, warnings = [], sql }) {
  const hints = warnings.map((w) => `The field “${w.field}” was not ${w.expected} in ${plural(w.count, "record")}, as with ${w.example}.`);
  if (rows > 0 || state !== "running") return hints.join(" ");
  const windowed = /\[\s*(RANGE|ROWS|SESSION|PARTITION|SINCE|FROM)\b/i.test(sql);
  if (records === 0) hints.unshift("No record has reached the query since it began.");
  else if (unseen) hints.unshift(`Nothing matches: ${unseen}.`);
  else if (groups > 0) hints.unshift("Records match; a window's rows come when it closes.");
  else hints.unshift(`It has read ${plural(records, "record")}, and ${windowed ? "either none matches or no window has closed" : "none matches"}.`);
  return hints.join(" ");
}
