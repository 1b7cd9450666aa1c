import { byId, element, swatch } from "./dom.js";
import { color } from "./theme.js";

export const chartSeconds = 60;
const gapSeconds = 5; // a longer sample spans a pause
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

// timeChart returns a function that draws samples. Each of lines has a name, a color, a value and perhaps a dash.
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

  const chart = newChart(id, height, {
    scales: { x: { time: false, range: (_, first) => [Math.max(Math.min(first, -10), -chartSeconds), 0] }, y: { range: (_, least, most) => [0, top(most)] } },
    axes: [axis((s) => (s ? `${-s} s ago` : "now"), { size: 24, space: 80, incrs: [5, 10, 20, 30] }), axis(tick, { size: 54 })],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    series: [{}, ...lines.map((line) => ({ stroke: () => color(line.color), width: 2, dash: line.dash, points: lonePoints(line) }))],
    hooks: { setCursor: [showValues], setData: [showValues] },
  }, [[], ...lines.map(() => [])]);

  return (samples) => chart.setData([
    samples.map((sample) => sample.at - samples.at(-1).at),
    ...lines.map((line) => samples.map((sample) => (sample.seconds > gapSeconds ? null : line.value(sample)))),
  ]);
}
