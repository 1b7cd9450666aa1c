package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/gateway"
)

// judge gives the sentence for readings one second apart. Each of seconds says what the counts gained, and what else was read.
const judge = `import("./dashboard/verdict.js").then(({ gatewayVerdict }) => {
	const total = { received: 0, processed: 0, late: 0, deadline: 0, memory: 0, rejected: 0, invalid: 0 };
	const seconds = [{}, %s];
	const readings = seconds.map((second, at) => {
		for (const name in total) total[name] += second[name] ?? 0;
		const { deadline, memory } = total;
		const lane = {
			...total, name: "job", job: "ok", shed: { deadline, memory }, pending: total.received - total.processed - deadline - memory,
			capacity_rate: 20000, deadline_seconds: 0.5, ...second.lane,
		};
		const other = { ...lane, name: "other", shed: { refused: at * 9000 } };
		return { at, stats: { ...total, disk: second.disk, lanes: seconds.at(-1).twoLanes ? [lane, other] : [lane] } };
	});
	const { state, detail } = gatewayVerdict(readings);
	return state + detail.replaceAll("\u00a0", " ");
})`

func TestTheSentenceNamesStateAndRemedy(t *testing.T) {
	page := open(t, startWithSkyline(t, gateway.Access{}).HTTPAddr())
	const overloaded, calm = "{received: 29000, processed: 20000, deadline: 9000},", "{received: 2000, processed: 2000},"
	for seconds, want := range map[string]string{
		overloaded:                                         "Shedding 31%: the job does 20,000/s and gets 29,000/s; a faster job",
		overloaded + calm:                                  "Shedding 29%: the job does 20,000/s and gets bursts of 29,000/s; a longer --deadline",
		overloaded + strings.Repeat(calm, 10):              "Keeping up: 2,000/s arrive, and none is shed or takes over 500 ms",
		calm + strings.Repeat("{},", 10):                   "Idle: 2,000 received so far.",
		overloaded + strings.Repeat("{},", 10):             "Idle: 29,000 received so far, 9,000 shed (deadline).",
		overloaded + "{processed: 100, deadline: 900}, {}": "Shedding 33%: the job does 20,000/s and gets 29,000/s",

		strings.Repeat("{received: 50},", 4):                                              "No progress: 200 records pending",
		strings.Repeat("{received: 60000, processed: 20000},", 4):                         "Falling behind by 160,000 records: the job does 20,000/s and gets 60,000/s",
		"{received: 50}," + strings.Repeat("{processed: 1},", 10):                         "Draining: 40 records pending",
		"{received: 1001, processed: 1000, deadline: 1, twoLanes: true}":                  "Shedding 90% in the lane “other”: the job refuses",
		"{received: 10, processed: 10, lane: {skyline: {skipped: {prise: 10, days: 0}}}}": "Skipping 100%: the field “prise”",
		"{lane: {job: 'failing'}}":                                                        "Idle: the last call to the job went wrong",

		"{received: 9000, processed: 8999, deadline: 1}":            "Shedding under 1%: the job did not always answer within 500 ms",
		"{received: 100, processed: 50, memory: 40, deadline: 10}":  "Shedding 50%: the memory cap is reached; raise --max-memory",
		"{received: 30000, processed: 20000, late: 5000}":           "Late for 25%: the job does 20,000/s and gets 30,000/s",
		"{received: 300, processed: 300, late: 290, rejected: 100}": "Pushing back on 25%",
		"{received: 10, processed: 10, invalid: 10}":                "Invalid input: 50%",
		"{received: 10, deadline: 10, lane: {job: 'failing'}}":      "Job failing",
		"{received: 10, lane: {job: 'stalled'}}":                    "Job stalled: it needs over 500 ms",
		"{received: 10, lane: {spooled: 7}}":                        "Spooling: 7 records on disk",
		"{received: 40000, lane: {dry_run: {would_shed: 20000}}}":   "Dry run, would have shed 50%",
		"{disk: {failing: true}}":                                   "Refusing records",
	} {
		if got := page.eval(fmt.Sprintf(judge, seconds)); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n gives %q\n  want %q", seconds, got, want)
		}
	}

	page.want(`import("./dashboard/verdict.js").then(({ coordinatorVerdict }) =>
		coordinatorVerdict([{ site: "west", state: "live" }, { site: "east", state: "silent", silent_seconds: 12 }], false).detail)`,
		": nothing from east for 12\u00a0s; check the site and its link.")
	// After a restart, the old counts would give negative rates.
	page.want(`import("./dashboard/readings.js").then(({ remember }) =>
		[5, 15].map((received) => remember([{ at: 0, stats: { received: 10 } }], { at: 1, stats: { received } }, 60).length))`, "1,2")
}
