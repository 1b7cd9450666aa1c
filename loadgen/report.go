package loadgen

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/loadgen/internal/chart"
	"github.com/tidegate/tidegate/loadgen/trace"
)

// Sweep is the results of every policy at every deadline, for one or several loads.
type Sweep struct {
	Job     Job
	Results []Result // in order of load and deadline
	Advice  []Advice // for each load, if there is a target
}

// loadResults are the results of one load.
type loadResults []Result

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
		sections = append(sections, chart.Section{Title: load[0].Load, Charts: []chart.Chart{p}, Table: tableOf(p), Text: s.introduction(load)})
		for _, r := range load {
			if len(r.timeline) > 1 {
				sections = append(sections, r.overTime(r.Policy != load[0].Policy || r.DeadlineSeconds != load[len(load)/2].DeadlineSeconds))
			}
		}
	}
	return chart.WritePage(w, "Tidegate: P against T", sections)
}

func (s Sweep) introduction(load loadResults) string {
	var capacities []string
	for _, capacity := range s.Job.Capacity {
		capacities = append(capacities, trace.Amount(capacity))
	}
	text := fmt.Sprintf("P is the share of the %d offered records that was processed within the deadline T, by a job with a capacity of %s records a second.",
		load[0].Offered, strings.Join(capacities, ", then "))
	for _, advice := range s.Advice {
		if advice.Load == load[0].Load {
			text += " " + advice.String()
		}
	}
	return text
}

func (s Sweep) byLoad() (loads []loadResults) {
	for rest := s.Results; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(r Result) bool { return r.Load != rest[0].Load })
		if end < 0 {
			end = len(rest)
		}
		loads, rest = append(loads, rest[:end]), rest[end:]
	}
	return loads
}

func (s loadResults) pChart() chart.Chart {
	c := chart.Chart{Title: "Share processed within the deadline: " + s[0].Load, XTitle: "deadline T", YTitle: "P"}
	for _, r := range s {
		c.AddX(seconds(r.DeadlineSeconds).String())
		c.Add(r.label(), r.P)
		if r.Policy == s[0].Policy && s[0].RandomP != nil {
			c.Add(r.label()+", random arrivals", *cmp.Or(r.RandomP, &r.P))
		}
		if r.ImportantP != nil {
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

func tableOf(c chart.Chart) [][]chart.Cell {
	rows := [][]chart.Cell{chart.Texts(append([]string{c.XTitle}, c.X...))}
	for _, line := range c.Lines {
		row := []string{line.Name}
		for _, value := range line.Values {
			row = append(row, strconv.FormatFloat(value, 'f', 3, 64))
		}
		rows = append(rows, chart.Texts(row))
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
