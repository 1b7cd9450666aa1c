import { request } from "./api.js";
import { axis, newChart } from "./chart.js";
import { byId, setOptions, setText } from "./dom.js";
import { count, plural } from "./format.js";
import { color } from "./theme.js";

const keySteps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

function padded(_, least, most) {
  if (least == null) return [0, 1];
  const margin = (most - least) * 0.05 || Math.abs(most) * 0.05 || 1;
  return [least - margin, most + margin];
}

// A tick keeps the digits that tell it from its neighbours, and drops those of rounding.
const tick = (value) => String(Number(value.toPrecision(12)));

// newSkyline returns a function that reads the skyline, draws it, and tells whether it is exact.
export function newSkyline() {
  const [across, up, place] = [byId("across"), byId("up"), byId("scatter")];
  let points = [];
  let picked = null;

  const x = (point) => point.values[across.selectedIndex];
  const y = (point) => point.values[up.selectedIndex];
  const position = (point, inCanvas) => [chart.valToPos(x(point), "x", inCanvas), chart.valToPos(y(point), "y", inCanvas)];

  function pick(point) {
    if (!point || point === picked) return;
    picked = point;
    setText("picked", point.record);
    chart.redraw(false);
  }

  function pickNearest(event) {
    const { left, top } = chart.over.getBoundingClientRect();
    const distances = points.map((point) => position(point)).map(([a, b]) => Math.hypot(left + a - event.clientX, top + b - event.clientY));
    pick(points[distances.indexOf(Math.min(...distances))]);
  }

  function drawDots({ ctx }) {
    const dot = (point, radius) => {
      ctx.beginPath();
      ctx.arc(...position(point, true), radius * devicePixelRatio, 0, 2 * Math.PI);
      ctx.fill();
    };
    ctx.save();
    ctx.fillStyle = color("blue");
    points.forEach((point) => dot(point, 3));
    ctx.fillStyle = color("amber");
    if (picked && points.includes(picked)) dot(picked, 6);
    ctx.restore();
  }

  const widest = (_, labels) => 16 + 7 * Math.max(0, ...(labels ?? []).map((label) => label.length));
  const chart = newChart("scatter", 260, {
    scales: { x: { time: false, range: padded }, y: { range: padded } },
    axes: [axis(tick, { size: 24, space: 90 }), axis(tick, { size: widest })],
    cursor: { show: false },
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [drawDots] },
  }, [[], []]);

  function draw() {
    points.sort((a, b) => x(a) - x(b)); // uPlot needs that
    chart.setData([points.map(x), points.map(y)]);
  }

  across.addEventListener("change", draw);
  up.addEventListener("change", draw);
  place.addEventListener("pointermove", pickNearest);
  place.addEventListener("pointerdown", pickNearest);
  place.addEventListener("keydown", (event) => {
    if (!keySteps[event.key]) return;
    event.preventDefault();
    pick(points[Math.max(points.indexOf(picked) + keySteps[event.key], 0)]);
  });

  return async () => {
    const plot = await request("dashboard/skyline");
    const options = plot.axes.map(({ field, max }) => [field, `${field} (${max ? "more" : "less"} is better)`]);
    const isFirst = up.length === 0;
    setOptions(across, options);
    setOptions(up, options);
    if (isFirst) up.selectedIndex = Math.min(1, options.length - 1);
    points = plot.points;
    picked = points.find(({ record }) => record === picked?.record);
    const shown = points.length < plot.records ? `, of which ${count(points.length)} are shown` : "";
    setText("skyline-size", `${plural(plot.records, "record")} that nothing beats${shown}; ${plot.exact ? "exact" : "not exact"}`);
    draw();
    return plot.exact;
  };
}
