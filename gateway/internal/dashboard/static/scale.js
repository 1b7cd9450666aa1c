// A skyline's values can be any doubles, such as nanoseconds that differ in the last digit. uPlot's own ticks
// never end on those, so it is given places from 0 to 1, and ticks made here.

const labelWidth = 7;

export const widthOf = (labels) => labelWidth * Math.max(0, ...labels.map((label) => label.length));

export function scaleOf(values) {
  const [least, most] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const halfSpan = most / 2 - least / 2; // the whole could overflow
  const place = (value) => (halfSpan ? (value / 2 - least / 2) / halfSpan : 0.5);

  function roundValues(atMost) {
    const rough = (halfSpan / atMost) * 2;
    const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
    const digits = Math.ceil(Math.log10(Math.max(-least, most) / step)) + 1;
    if (!(digits >= 1 && digits <= 15)) return [...new Set([least, most])];
    const first = Math.ceil(least / step);
    return Array.from({ length: atMost + 1 }, (_, i) => Number(((first + i) * step).toPrecision(digits))).filter((value) => value <= most);
  }

  // ticks gives the values to mark, as many as room says that there is for their labels.
  function ticks(room) {
    const many = roundValues(6);
    const fitting = Math.floor(room(many.map(String)));
    return fitting >= many.length ? many : roundValues(Math.max(fitting, 2));
  }
  return { place, ticks };
}
