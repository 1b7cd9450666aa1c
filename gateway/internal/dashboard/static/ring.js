import { byId, labelledRow, setText, swatch } from "./dom.js";
import { bytes, count } from "./format.js";
import { sum } from "./readings.js";

// The zones, clockwise in the order in which a record passes them.
const zones = [
  ["input", "input", "sky"],
  ["waiting", "waiting", "amber"],
  ["discard", "discard", "red"],
  ["in_flight", "in flight", "violet"],
  ["window", "window", "green"],
  ["idle", "idle", "grey"],
].map(([key, name, color]) => ({ key, name, color }));

const size = (lane) => sum(Object.values(lane.zones));

function newArc(color) {
  const arc = document.createElementNS(byId("arcs").namespaceURI, "circle");
  arc.setAttribute("r", 90);
  arc.setAttribute("pathLength", 100);
  arc.style.stroke = `var(--${color})`;
  return byId("arcs").appendChild(arc);
}

// newRing returns a function that draws a lane's ring, on the scale of the largest among its recent readings.
export function newRing() {
  const arcs = zones.map(({ color }) => newArc(color));
  return (lane, recent) => {
    const total = size(lane);
    let start = 0;
    zones.forEach(({ key }, i) => {
      const share = total ? (100 * lane.zones[key]) / total : 100 * (key === "idle");
      Object.assign(arcs[i].style, { strokeDasharray: `${share} 100`, strokeDashoffset: -start });
      start += share;
    });
    const smallest = 0.55; // leaves room for the number in the middle
    const scale = smallest + ((1 - smallest) * total) / Math.max(1, total, ...recent.map(size));
    byId("arcs").style.transform = `rotate(-90deg) scale(${scale})`;
    setText("ring-pending", count(lane.pending));
    setText("ring-size", `${count(total)} places, ${bytes(lane.ring_bytes)}`);
    byId("zones").replaceChildren(...zones.map(({ key, name, color }) => labelledRow([swatch(color), name], [count(lane.zones[key])])));
  };
}
