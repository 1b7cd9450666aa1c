import { element, setChildren, setText } from "./dom.js";
import { clock, count, duration, plural, seconds } from "./format.js";

function episode({ began, ended, severity, records, text }) {
  const when = ended ? `${clock(seconds(began))}, for ${duration(Math.max(seconds(ended) - seconds(began), 1))}` : `Since ${clock(seconds(began))}`;
  return element("li", { className: severity }, element("b", {}, records ? `${when}: ${plural(records, "record")}` : when), element("p", {}, text));
}

// showEpisodes lists the open findings, and then the others, the newest first.
export function showEpisodes(findings) {
  const open = findings.filter((finding) => !finding.ended);
  const ended = findings.filter((finding) => finding.ended).sort((a, b) => seconds(b.began) - seconds(a.began));
  setText("episodes-count", findings.length ? `${count(open.length)} open, ${count(ended.length)} ended` : "");
  setChildren("episodes", findings.length ? [...open, ...ended].map(episode) : [element("li", {}, "No trouble since the start.")]);
}
