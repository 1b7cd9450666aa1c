// Package chart draws line charts as SVG, alone or on a page.
package chart

import (
	"math"
	"slices"
)

// Chart is lines over shared X labels. Its Y axis starts at zero.
type Chart struct {
	Title, XTitle, YTitle string
	X                     []string
	Lines                 []Line
	Stacked               bool
	Marks                 []Mark
	MarksName             string
}

// Mark is a point to draw attention to, above the X label with that index.
type Mark struct {
	X int
	Y float64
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
