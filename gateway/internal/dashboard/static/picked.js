// The records of the skyline's dot that is pointed at or held.

import { ignoreGone, request } from "./api.js";
import { element, setChildren, setText } from "./dom.js";
import { count, plural } from "./format.js";
import { legibleJSON } from "./text.js";

const maxRecords = 20;

// newPicked returns a function that shows the points of one dot. Held ones are read whole.
export function newPicked() {
  let whole = new Map();
  let latest = null;

  function note(points, held, gone) {
    if (points.length === 0) return "Point at a dot, or use the arrow keys, to see its record. A click holds it.";
    const many = points.length > 1 ? `${plural(points.length, "record")} on this spot${points.length > maxRecords ? `, of which ${count(maxRecords)} are shown` : ""}. ` : "";
    return many + (gone ? "No longer on the skyline. " : "") + (held ? "Held; click again or press Escape to let go." : "A click holds it.");
  }

  return async (points, held, gone) => {
    const shown = (latest = points.slice(0, maxRecords));
    const wanted = held ? shown : [];
    const read = ({ id }) => whole.get(id) ?? request(`dashboard/point?id=${id}`).catch(ignoreGone);
    const records = await Promise.all(wanted.map((point) => (point.record.endsWith("}") || gone ? whole.get(point.id) : read(point))));
    if (shown !== latest) return;
    whole = new Map(wanted.map(({ id }, i) => [id, records[i]]));
    setText("picked-note", note(points, held, gone));
    setChildren("picked", shown.map(({ id, record }) => element("li", {}, legibleJSON(whole.get(id) ?? record))));
  };
}
