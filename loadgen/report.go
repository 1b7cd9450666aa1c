package loadgen

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/loadgen/internal/chart"
)

// Sweep is the results of every policy at every deadline, for one or several loads, in order of load and deadline.
type Sweep []Result

// WriteSVG draws P against T for each load.
func (s Sweep) WriteSVG(w io.Writer) error {
	var all []chart.Chart
	for _, load := range s.byLoad() {
		all = append(all, load.pChart())
	}
	return chart.WriteSVG(w, all)
}

// WriteHTML writes one self-contained page: P against T, and how the gateway's runs went over time.
func (s Sweep) WriteHTML(w io.Writer) error {
	var sections []chart.Section
	for _, load := range s.byLoad() {
		p := load.pChart()
		sections = append(sections, chart.Section{
			Title: load[0].Load, Charts: []chart.Chart{p}, Table: tableOf(p),
			Text: fmt.Sprintf("P is the share of the %d offered records that was processed within the deadline T.", load[0].Offered),
		})
		for _, r := range load {
			if len(r.timeline) > 1 {
				sections = append(sections, r.overTime(r.Policy != load[0].Policy || r.DeadlineSeconds != load[len(load)/2].DeadlineSeconds))
			}
		}
	}
	return chart.WritePage(w, "Tidegate: P against T", sections)
}

func (s Sweep) byLoad() (loads []Sweep) {
	for len(s) > 0 {
		end := slices.IndexFunc(s, func(r Result) bool { return r.Load != s[0].Load })
		if end < 0 {
			end = len(s)
		}
		loads, s = append(loads, s[:end]), s[end:]
	}
	return loads
}

func (s Sweep) pChart() chart.Chart {
	c := chart.Chart{Title: "Share processed within the deadline: " + s[0].Load, XTitle: "deadline T", YTitle: "P"}
	for _, r := range s {
		c.AddX(seconds(r.DeadlineSeconds).String())
		if c.Add(r.label(), r.P); r.ImportantP != nil {
			c.Add("important", *r.ImportantP)
		}
	}
	return c
}

func (r Result) label() string {
	if r.ForecastResult != nil {
		return fmt.Sprintf("%s, forecast %s", r.Policy, r.Forecast)
	}
	return string(r.Policy)
}

func tableOf(c chart.Chart) [][]string {
	rows := [][]string{append([]string{c.XTitle}, c.X...)}
	for _, line := range c.Lines {
		row := []string{line.Name}
		for _, value := range line.Values {
			row = append(row, strconv.FormatFloat(value, 'f', 3, 64))
		}
		rows = append(rows, row)
	}
	return rows
}

func (r Result) overTime(folded bool) chart.Section {
	var x []string
	rates := chart.Chart{Title: "Rates", YTitle: "records/s"}
	zones := chart.Chart{Title: "Zones", YTitle: "records", Stacked: true}
	ages := chart.Chart{Title: "Age of the oldest record processed", YTitle: "ms"}
	for _, m := range r.timeline {
		x = append(x, strconv.FormatFloat(m.At.Seconds(), 'f', 1, 64))
		rates.Add("offered", m.OfferedRate)
		rates.Add("processed", m.ProcessedRate)
		rates.Add("predicted", m.PredictedRate)
		zones.Add("window", float64(m.Zones.Window))
		zones.Add("in flight", float64(m.Zones.InFlight))
		zones.Add("waiting", float64(m.Zones.Waiting))
		zones.Add("discard", float64(m.Zones.Discard))
		zones.Add("input", float64(m.Zones.Input))
		zones.Add("idle", float64(m.Zones.Idle))
		ages.Add("age", float64(m.OldestAge)/float64(time.Millisecond))
		ages.Add("T", 1000*r.DeadlineSeconds)
	}
	all := []chart.Chart{rates, zones, ages}
	for i := range all {
		all[i].X, all[i].XTitle = x, "seconds"
	}
	title := fmt.Sprintf("%s over time: %s, T = %v", r.Load, r.label(), seconds(r.DeadlineSeconds))
	return chart.Section{Title: title, Charts: all, Folded: folded}
}
