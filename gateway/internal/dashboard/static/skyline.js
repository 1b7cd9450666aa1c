import { request } from "./api.js";
import { axis, newChart } from "./chart.js";
import { byId, setOptions, setText } from "./dom.js";
import { count, plural } from "./format.js";
import { scaleOf, widthOf } from "./scale.js";
import { color } from "./theme.js";

const keySteps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// newSkyline returns a function that reads the skyline, draws it, and tells whether it is exact.
export function newSkyline() {
  const [across, up, place] = [byId("across"), byId("up"), byId("scatter")];
  const hint = byId("picked").textContent;
  let points = [];
  let picked = null;
  let [xScale, yScale] = [scaleOf([]), scaleOf([])];

  const x = (point) => xScale.place(point.values[across.selectedIndex]);
  const y = (point) => yScale.place(point.values[up.selectedIndex]);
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
    if (picked) dot(picked, 6);
    ctx.restore();
  }

  function ticked(scale, room, size) {
    const ticks = () => scale().ticks(room);
    return axis(null, { size, splits: () => ticks().map(scale().place), values: () => ticks().map(String) });
  }

  const range = [-0.05, 1.05];
  const chart = newChart("scatter", 260, {
    scales: { x: { time: false, range }, y: { range } },
    axes: [
      ticked(() => xScale, (labels) => (place.clientWidth * 0.6) / (widthOf(labels) + 20), 24),
      ticked(() => yScale, () => 7, (_, labels) => 16 + widthOf(labels ?? [])),
    ],
    cursor: { show: false },
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [drawDots] },
  }, [[], []]);

  function draw() {
    [xScale, yScale] = [across, up].map((choice) => scaleOf(points.map((point) => point.values[choice.selectedIndex])));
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
    const twins = () => points.filter(({ record }) => record === picked.record);
    const which = picked && twins().indexOf(picked);
    points = plot.points;
    picked = picked && (twins()[which] ?? twins()[0]);
    if (!picked) setText("picked", hint);
    const shown = points.length < plot.records ? `, of which ${count(points.length)} are shown` : "";
    setText("skyline-size", `${plural(plot.records, "record")} that nothing beats${shown}; ${plot.exact ? "exact" : "not exact"}`);
    draw();
    return plot.exact;
  };
}
