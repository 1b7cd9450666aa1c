import { labelledRow, setChildren, setText } from "./dom.js";
import { bytes, count, percent, share, sum } from "./format.js";

export function showLedger(stats, lane) {
  const row = (name, records, kind = "") =>
    labelledRow([name], [count(records), records ? percent(records / lane.received) : ""], records ? kind : `${kind} none`);
  const parts = (counts) => Object.entries(counts).filter(([, records]) => records > 0).map(([name, records]) => row(name, records, "part"));
  setChildren("ledger", [
    row("received", lane.received),
    row("processed", lane.processed),
    row("late", lane.late, "part"),
    row("shed", sum(Object.values(lane.shed))),
    ...parts(lane.shed),
    row("pending", lane.pending),
    ...parts({ spooled: lane.spooled }),
  ]);
  setText("outside", `P since the start: ${share(lane.p)}. Never received: ${count(stats.invalid)} invalid, ${count(stats.rejected)} rejected. ` +
    `Memory: ${bytes(stats.memory_bytes)} of ${bytes(stats.max_memory_bytes)}.`);
}
