import { request } from "./api.js";
import { axis, newChart } from "./chart.js";
import { byId, setOptions, setText } from "./dom.js";
import { count, plural } from "./format.js";
import { newPicked } from "./picked.js";
import { scaleOf, widthOf } from "./scale.js";
import { color } from "./theme.js";

const keySteps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// Dots that are closer than so many pixels share a spot.
const spotSize = 5;
// Among more spots, the counts would cover the dots.
const maxCountedSpots = 200;
const height = 260;

// newSkyline returns a function that reads the skyline and draws it.
export function newSkyline() {
  const [across, up, place, showPicked] = [byId("across"), byId("up"), byId("scatter"), newPicked()];
  let points = [];
  let spots = []; // each a list of points, from left to right
  let picked = [];
  let held = false;
  let [xScale, yScale] = [scaleOf([]), scaleOf([])];

  const x = (point) => xScale.place(point.values[across.selectedIndex]);
  const y = (point) => yScale.place(point.values[up.selectedIndex]);
  const position = (point, inCanvas) => [chart.valToPos(x(point), "x", inCanvas), chart.valToPos(y(point), "y", inCanvas)];
  const spotOf = (point) => point && spots.find((spot) => spot.some(({ id }) => id === point.id));
  const pickedSpot = () => spotOf(picked[0]);

  // A held point stays in view after it has left the skyline.
  function show() {
    const present = new Set(points.map(({ id }) => id));
    const spot = spotOf(picked.find(({ id }) => present.has(id)));
    picked = spot ? [...spot].sort((a, b) => (b.id === picked[0].id) - (a.id === picked[0].id)) : held ? picked : [];
    chart.redraw(false, true); // uPlot's scales never change, so it would keep the old labels
    return showPicked(picked, held, !spot);
  }

  function pick(spot, hold) {
    [picked, held] = [spot ?? [], hold && Boolean(spot)];
    show().catch(() => {}); // the next reading reports it
  }

  function nearest(event) {
    const { left, top } = chart.over.getBoundingClientRect();
    const distances = spots.map(([point]) => position(point)).map(([a, b]) => Math.hypot(left + a - event.clientX, top + b - event.clientY));
    return spots[distances.indexOf(Math.min(...distances))];
  }

  function drawDots({ ctx }) {
    const dot = ([point], radius) => {
      ctx.beginPath();
      ctx.arc(...position(point, true), radius * devicePixelRatio, 0, 2 * Math.PI);
      ctx.fill();
    };
    ctx.save();
    Object.assign(ctx, { fillStyle: color("blue"), textAlign: "left", textBaseline: "bottom" });
    for (const spot of spots) {
      const [a, b] = position(spot[0], true);
      dot(spot, spot.length > 1 ? 4.5 : 3);
      if (spot.length > 1 && spots.length <= maxCountedSpots) ctx.fillText(`×${spot.length}`, a + 4 * devicePixelRatio, b);
    }
    ctx.fillStyle = color("amber");
    if (pickedSpot()) dot(pickedSpot(), 6);
    ctx.restore();
  }

  function ticked(scale, room, size) {
    const ticks = () => scale().ticks(room);
    return axis(null, { size, splits: () => ticks().map(scale().place), values: () => ticks().map(String) });
  }

  const range = [-0.05, 1.05];
  const chart = newChart("scatter", height, {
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
    const cell = (point) => [x(point) * (place.clientWidth || 600), y(point) * height].map((pixels) => Math.round(pixels / spotSize)).join();
    spots = [...Map.groupBy(points, cell).values()];
    chart.setData([points.map(x), points.map(y)]);
    return show();
  }

  for (const choice of [across, up]) choice.addEventListener("change", () => draw().catch(() => {}));
  place.addEventListener("pointermove", (event) => held || pick(nearest(event), false));
  place.addEventListener("click", (event) => pick(nearest(event), !held || nearest(event) !== pickedSpot()));
  place.addEventListener("keydown", (event) => {
    if (event.key === "Escape") pick(null, false);
    if (!keySteps[event.key]) return;
    event.preventDefault();
    pick(spots[Math.min(Math.max(spots.indexOf(pickedSpot()) + keySteps[event.key], 0), spots.length - 1)], true);
  });

  return async () => {
    const plot = await request("dashboard/skyline");
    const options = plot.axes.map(({ field, max }) => [field, `${field} (${max ? "more" : "less"} is better)`]);
    const isFirst = up.length === 0;
    setOptions(across, options);
    setOptions(up, options);
    if (isFirst) up.selectedIndex = Math.min(1, options.length - 1);
    points = plot.points;
    const shown = points.length < plot.records ? `, of which ${count(points.length)} are shown` : "";
    setText("skyline-size", `${plural(plot.records, "record")} that nothing beats${shown}; ${plot.exact ? "exact" : "not exact"}`);
    await draw();
  };
}
