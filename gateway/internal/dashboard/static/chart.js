import { byId, element, swatch } from "./dom.js";
import { duration, seconds } from "./format.js";
import { color } from "./theme.js";

const shortestSpan = 60;
const narrowestMark = 3;
const charts = [];

export const redrawCharts = () => charts.forEach((chart) => chart.redraw(false));

export const axis = (format, options) => ({
  stroke: () => color("soft"),
  grid: { stroke: () => color("rule"), width: 1 },
  ticks: { show: false },
  values: (_, splits) => splits.map(format),
  ...options,
});

// newChart makes a chart that keeps the width of its place.
export function newChart(id, height, options, data) {
  const place = byId(id);
  const chart = new uPlot({ width: place.clientWidth, height, legend: { show: false }, ...options }, data, place);
  new ResizeObserver(() => chart.setSize({ width: place.clientWidth, height })).observe(place);
  charts.push(chart);
  return chart;
}

// A value with no neighbour draws no line, so it gets a dot.
const lonePoints = (line) => ({
  show: true,
  fill: () => color(line.color),
  filter: ({ data }, series) => [...data[series].keys()].filter((i) => data[series][i] != null && (data[series][i - 1] ?? data[series][i + 1]) == null),
});

// shade marks when each finding was open. Times on the chart count from now.
function shade(chart, findings, now) {
  const { ctx, bbox } = chart;
  ctx.save();
  ctx.globalAlpha = 0.16;
  for (const { began, ended, severity } of findings) {
    const [from, to] = [seconds(began), ended ? seconds(ended) : now].map((at) => chart.valToPos(at - now, "x", true));
    const left = Math.max(Math.min(from, to - narrowestMark * devicePixelRatio), bbox.left);
    ctx.fillStyle = color(severity === "error" ? "red" : "amber");
    if (to > bbox.left) ctx.fillRect(left, bbox.top, to - left, bbox.height);
  }
  ctx.restore();
}

// timeChart returns a function that draws samples and findings. Each of lines has a name, a color, a value and perhaps a dash.
// The legend gives the values as text: the newest, or those under the pointer.
export function timeChart(id, { height, lines, format, tick = format, top = (most) => most * 1.08 || 1 }) {
  const values = lines.map(() => element("b"));
  const items = lines.map((line, i) => element("li", {}, swatch(line.color), `${line.name} `, values[i]));
  byId(id).append(element("ul", { className: "legend" }, ...items));
  const showValues = (chart) =>
    values.forEach((node, i) => {
      const value = chart.data[i + 1].at(chart.cursor.idx ?? -1);
      node.textContent = value == null ? "–" : format(value);
    });

  let shown = { findings: [], now: 0 };
  const chart = newChart(id, height, {
    scales: { x: { time: false, range: (_, first) => [Math.min(first, -shortestSpan), 0] }, y: { range: (_, least, most) => [0, top(most)] } },
    axes: [axis((s) => (s ? `${duration(-s)} ago` : "now"), { size: 24, space: 90, incrs: [10, 15, 30, 60, 120, 300, 600, 1200, 1800] }), axis(tick, { size: 54 })],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    series: [{}, ...lines.map((line) => ({ stroke: () => color(line.color), width: 2, dash: line.dash, points: lonePoints(line) }))],
    hooks: { setCursor: [showValues], setData: [showValues], drawClear: [(chart) => shade(chart, shown.findings, shown.now)] },
  }, [[], ...lines.map(() => [])]);

  return (samples, findings) => {
    shown = { findings, now: samples.at(-1)?.at ?? 0 };
    chart.setData([samples.map((sample) => sample.at - shown.now), ...lines.map((line) => samples.map(line.value))]);
  };
}
