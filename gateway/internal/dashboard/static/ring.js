import { byId, definitions, labelledRow, setChildren, setText, swatch } from "./dom.js";
import { bytes, count, sum } from "./format.js";

// The zones, clockwise in the order in which a record passes them.
const zones = [
  ["input", "input", "sky", "Free room that is kept ready for the records expected next."],
  ["waiting", "waiting", "amber", "Records that wait for the job."],
  ["discard", "discard", "red", "Records that are about to be shed; only with --policy paper."],
  ["in_flight", "in flight", "violet", "Records that the job has, and has not confirmed yet."],
  ["window", "window", "green", "The last processed records, kept to be looked at."],
  ["idle", "idle", "grey", "Spare room, which is given back if the load stays low."],
].map(([key, name, color, note]) => ({ key, name, color, note }));

const size = (lane) => sum(Object.values(lane.zones));

function newArc(color) {
  const arc = document.createElementNS(byId("arcs").namespaceURI, "circle");
  arc.setAttribute("r", 90);
  arc.setAttribute("pathLength", 100);
  arc.style.stroke = `var(--${color})`;
  return byId("arcs").appendChild(arc);
}

// newRing returns a function that draws a lane's ring, on the scale of its largest size so far.
export function newRing() {
  const arcs = zones.map(({ color }) => newArc(color));
  setChildren("zone-notes", definitions(zones.map(({ name, color, note }) => [[swatch(color), name], note])));
  return (lane) => {
    const total = size(lane);
    let start = 0;
    zones.forEach(({ key }, i) => {
      const share = total ? (100 * lane.zones[key]) / total : 100 * (key === "idle");
      Object.assign(arcs[i].style, { strokeDasharray: `${share} 100`, strokeDashoffset: -start });
      start += share;
    });
    const smallest = 0.55; // leaves room for the number in the middle
    const scale = smallest + ((1 - smallest) * lane.ring_bytes) / Math.max(1, lane.high_water_bytes, lane.ring_bytes);
    byId("arcs").style.transform = `rotate(-90deg) scale(${scale})`;
    setText("ring-pending", count(lane.pending));
    setText("ring-size", `${count(total)} places, ${bytes(lane.ring_bytes)}`);
    setChildren("zones", zones.map(({ key, name, color }) => labelledRow([swatch(color), name], [count(lane.zones[key])])));
  };
}
