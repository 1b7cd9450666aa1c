package loadgen

import (
	"io"
	"slices"
	"time"

	"github.com/tidegate/tidegate/loadgen/internal/chart"
	"github.com/tidegate/tidegate/loadgen/trace"
)

// WriteSVG draws the load and P against T.
func (p Plan) WriteSVG(w io.Writer) error {
	return chart.WriteSVG(w, []chart.Chart{p.loadChart(), p.lossChart(), p.pChart()})
}

// WriteHTML writes the plan as one self-contained page.
func (p Plan) WriteHTML(w io.Writer) error {
	answer := chart.Section{Title: p.Answer.Sentence}
	if p.Job != nil {
		answer.Text = p.Job.Sentence
	}
	return chart.WritePage(w, "Capacity plan", []chart.Section{
		answer,
		{
			Title: "The load, and where records would be lost", Charts: []chart.Chart{p.loadChart(), p.lossChart()},
			Text: "Bursts above the capacity wait in the gateway. Records are lost only when they would wait past the deadline.",
		},
		{
			Title: "Other capacities and deadlines", Table: p.heatMap(),
			Text: "Each cell has the share of the records that is processed in time, and the memory that the waiting ones need. Green cells reach the target of " + percent(p.Answer.TargetP) + ".",
		},
		{Title: "What a longer deadline buys", Charts: []chart.Chart{p.pChart()}},
		{Title: "Assumptions", List: slices.Concat([]string{"The load is " + p.Load.String() + ", and the future will be like it."}, p.Assumptions)},
	})
}

func (p Plan) momentEvery() time.Duration { return Scenario{Load: p.load}.momentEvery() }

// overTime is a chart with a label for each moment.
func (p Plan) overTime(title, unit string) chart.Chart {
	c := chart.Chart{Title: title, YTitle: unit, XTitle: "time since the start"}
	start, layout := p.load.Start(), "15:04:05"
	if p.load.Length() > 24*time.Hour {
		layout = "Jan 2 15:04"
	}
	for i := range timelineMoments {
		if at := time.Duration(i) * p.momentEvery(); start.IsZero() {
			c.X = append(c.X, at.Round(min(p.momentEvery(), time.Second)).String())
		} else {
			c.X, c.XTitle = append(c.X, start.Add(at).Format(layout)), "UTC, from "+start.Format("2 January 2006")
		}
	}
	return c
}

func (p Plan) loadChart() chart.Chart {
	var peaks, records [timelineMoments]float64
	every := p.momentEvery()
	for second := range p.load.Seconds() {
		for moment, piece := range pieces(slices.Values([]trace.Bin{second}), every) {
			i := min(moment, timelineMoments-1)
			peaks[i], records[i] = max(peaks[i], piece.Rate), records[i]+piece.Rate*piece.Length.Seconds()
		}
	}
	c := p.overTime("Records that arrive", "records a second")
	for i, lost := range p.losses() {
		c.Add("peak", peaks[i])
		c.Add("average", records[i]/every.Seconds())
		c.Add("planned capacity", p.Answer.Capacity)
		if lost > 0 {
			c.Marks = append(c.Marks, chart.Mark{X: i, Y: peaks[i]})
		}
	}
	c.MarksName = "records are lost"
	return c
}

func (p Plan) losses() (lost [timelineMoments]float64) {
	var before uint64
	for i, m := range p.timeline {
		lost[min(i, timelineMoments-1)] += float64(m.Shed + m.Late - before)
		before = m.Shed + m.Late
	}
	return lost
}

func (p Plan) lossChart() chart.Chart {
	c := p.overTime("Records lost or late at the planned capacity", "records in each "+trace.Span(p.momentEvery().Seconds()))
	for _, lost := range p.losses() {
		c.Add("lost", lost)
	}
	return c
}

func (p Plan) pChart() chart.Chart {
	c := chart.Chart{Title: "Share processed in time, by the job's records a second", XTitle: "deadline T", YTitle: "P"}
	for _, cell := range p.Table {
		c.AddX(trace.Span(cell.DeadlineSeconds))
		c.Add(trace.Amount(cell.Capacity), cell.RandomP)
	}
	return c
}

func (p Plan) heatMap() [][]chart.Cell {
	table := [][]chart.Cell{{{Text: "records a second"}}}
	for i, row := range p.Rows() {
		cells := []chart.Cell{{Text: trace.Amount(row[0].Capacity)}}
		for _, cell := range row {
			if i == 0 {
				table[0] = append(table[0], chart.Cell{Text: "within " + trace.Span(cell.DeadlineSeconds)})
			}
			cells = append(cells, chart.Cell{Text: cell.Range(), Note: cell.Memory(), Class: heat(cell.RandomP, p.Answer.TargetP)})
		}
		table = append(table, cells)
	}
	return table
}

// heat grades a share by how far it falls short of the target.
func heat(p, target float64) string {
	switch short := target - p; {
	case short <= 0:
		return "good"
	case short < 0.02:
		return "near"
	case short < 0.1:
		return "poor"
	}
	return "bad"
}
