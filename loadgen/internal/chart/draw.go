package chart

import (
	"fmt"
	"html"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// The picture, and the plot within it.
const (
	width, height            = 880, 380
	left, right, top, bottom = 90, 840, 70, 325
	maxLabels                = 8
	// charWidth is about that of the legend's font.
	charWidth = 7
)

// palette stays distinct for colour-blind readers.
var palette = []string{"#0050c8", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#999999", "#000000"}

const markColor = "#d52b00"

type drawing struct {
	strings.Builder
	Chart
	ceiling float64 // of the Y axis
}

func (d *drawing) x(i int) float64 {
	if len(d.X) == 1 {
		return (left + right) / 2
	}
	return left + (right-left)*float64(i)/float64(len(d.X)-1)
}

func (d *drawing) y(value float64) float64 { return bottom - (bottom-top)*value/d.ceiling }

func (d *drawing) text(x, y float64, attributes, text string) {
	fmt.Fprintf(d, `<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

func (d *drawing) dot(x, y float64, color string) {
	fmt.Fprintf(d, `<circle cx="%.1f" cy="%.1f" r="4" fill="%s"/>`, x, y, color)
}

func (c Chart) svg() template.HTML {
	d := &drawing{Chart: c}
	fmt.Fprintf(d, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#333"><rect width="%[1]d" height="%[2]d" fill="#fff"/>`, width, height)
	d.text(16, 24, `font-size="16"`, c.Title)
	d.axes()
	d.lines()
	for _, mark := range c.Marks {
		d.dot(d.x(mark.X), d.y(mark.Y), markColor)
	}
	d.legend()
	return template.HTML(d.String() + "</svg>") // text has escaped all that came from outside
}

func (d *drawing) axes() {
	var steps int
	d.ceiling, steps = d.axis()
	for i := range steps + 1 {
		value := d.ceiling * float64(i) / float64(steps)
		fmt.Fprintf(d, `<path d="M%d %.1fH%d" stroke="#ddd"/>`, left, d.y(value), right)
		d.text(left-8, d.y(value)+4, `text-anchor="end"`, humanize.Commaf(math.Round(value*1e4)/1e4))
	}
	for i := 0; i < len(d.X); i += (len(d.X) + maxLabels - 1) / maxLabels {
		d.text(d.x(i), bottom+20, `text-anchor="middle"`, d.X[i])
	}
	d.text((left+right)/2, bottom+44, `text-anchor="middle"`, d.XTitle)
	d.text(-(top+bottom)/2, 20, `text-anchor="middle" transform="rotate(-90)"`, d.YTitle)
}

// lines draws the first last: it matters most, and in a stack it is the lowest.
func (d *drawing) lines() {
	for i, line := range slices.Backward(d.Lines) {
		color, points := palette[i%len(palette)], new(strings.Builder)
		for j, value := range line.Values {
			if d.Stacked {
				for _, below := range d.Lines[:i] {
					value += below.Values[j]
				}
			} else if len(d.X) <= 2*maxLabels {
				d.dot(d.x(j), d.y(value), color)
			}
			fmt.Fprintf(points, "%.1f,%.1f ", d.x(j), d.y(value))
		}
		if d.Stacked {
			fmt.Fprintf(d, `<polygon points="%s%d,%d %d,%[3]d" fill="%[5]s"/>`, points, right, bottom, left, color)
		} else {
			fmt.Fprintf(d, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, points, color)
		}
	}
}

func (d *drawing) legend() {
	x, y := float64(left), float64(top-30)
	entry := func(name, color string) {
		size := float64(len(name)*charWidth + 30)
		if x+size > width {
			x, y = left, y+16
		}
		d.dot(x, y, color)
		d.text(x+9, y+4, "", name)
		x += size
	}
	for i, line := range d.Lines {
		entry(line.Name, palette[i%len(palette)])
	}
	if len(d.Marks) > 0 {
		entry(d.MarksName, markColor)
	}
}

// WriteSVG writes the charts as one picture, each below the last.
func WriteSVG(w io.Writer, all []Chart) error {
	picture := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`, width, height*len(all))
	for i, c := range all {
		picture += fmt.Sprintf(`<svg y="%d" width="%d" height="%d">%s</svg>`, i*height, width, height, c.svg())
	}
	_, err := io.WriteString(w, picture+"</svg>\n")
	return err
}
