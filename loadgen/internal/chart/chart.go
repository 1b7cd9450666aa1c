// Package chart draws line charts as SVG, alone or on a page.
package chart

import (
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"
)

const width, height = 880, 380

// palette stays distinct for colour-blind readers.
var palette = []string{"#0050c8", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#999999"}

// Chart is lines over shared X labels. Its Y axis starts at zero.
type Chart struct {
	Title, XTitle, YTitle string
	X                     []string
	Lines                 []Line
	Stacked               bool
}

// Line has one value for each X label.
type Line struct {
	Name   string
	Values []float64
}

// Add appends a value to the named line, which it starts if need be.
func (c *Chart) Add(name string, value float64) {
	i := slices.IndexFunc(c.Lines, func(l Line) bool { return l.Name == name })
	if i < 0 {
		i, c.Lines = len(c.Lines), append(c.Lines, Line{Name: name})
	}
	c.Lines[i].Values = append(c.Lines[i].Values, value)
}

// AddX appends a label, unless it is there already.
func (c *Chart) AddX(label string) {
	if !slices.Contains(c.X, label) {
		c.X = append(c.X, label)
	}
}

func (c Chart) svg() (template.HTML, error) {
	var series charts.LineSeriesList
	var colors []charts.Color
	for i, line := range c.Lines {
		series = append(series, charts.LineSeries{Name: line.Name, Values: line.Values})
		colors = append(colors, charts.ParseColor(palette[i%len(palette)]))
	}
	if !c.Stacked { // the first line matters most, so it is drawn last, on top
		slices.Reverse(series)
		slices.Reverse(colors)
	}
	top, steps := c.axis()
	option := charts.NewLineChartOptionWithSeries(series)
	option.Theme = charts.GetDefaultTheme().WithSeriesColors(colors)
	option.Padding = charts.NewBoxEqual(16)
	option.Title = charts.TitleOption{Text: c.Title, FontStyle: charts.FontStyle{FontSize: 13}}
	option.Legend = charts.LegendOption{Offset: charts.OffsetStr{Left: charts.PositionCenter, Top: "32"}, Padding: charts.NewBox(0, 0, 0, 12)}
	option.XAxis = charts.XAxisOption{Title: c.XTitle, Labels: c.X, LabelCount: min(len(c.X), 11), BoundaryGap: new(len(c.X) == 1)}
	option.YAxis = []charts.YAxisOption{{
		Title: c.YTitle, Min: new(0.0), Max: &top, LabelCount: steps + 1,
		ValueFormatter: func(v float64) string { return humanize.Commaf(math.Round(v*1e4) / 1e4) },
	}}
	option.StackSeries, option.LineStrokeWidth = &c.Stacked, 2
	if len(c.X) > 20 {
		option.Symbol.Shape = charts.SymbolNone
	}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width, Height: height})
	if err := painter.LineChart(option); err != nil {
		return "", err
	}
	drawing, err := painter.Bytes()
	return template.HTML(drawing), err // the library escapes all text
}

// axis finds a round top for the Y axis, and the number of round steps up to it.
func (c Chart) axis() (top float64, steps int) {
	for i := range c.X {
		var sum float64
		for _, line := range c.Lines {
			sum, top = sum+line.Values[i], max(top, line.Values[i])
		}
		if c.Stacked {
			top = max(top, sum)
		}
	}
	if top == 0 {
		return 1, 5
	}
	unit := math.Pow(10, math.Floor(math.Log10(top/6)))
	for _, times := range []float64{1, 2, 5, 10} {
		if steps = int(math.Ceil(top / (unit * times))); steps <= 6 {
			return float64(steps) * unit * times, steps
		}
	}
	return top, 5
}

// WriteSVG writes the charts as one picture, each below the last.
func WriteSVG(w io.Writer, all []Chart) error {
	picture := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`, width, height*len(all))
	for i, c := range all {
		drawing, err := c.svg()
		if err != nil {
			return err
		}
		picture += fmt.Sprintf(`<svg y="%d" width="%d" height="%d">%s</svg>`, i*height, width, height, drawing)
	}
	_, err := io.WriteString(w, picture+"</svg>\n")
	return err
}
