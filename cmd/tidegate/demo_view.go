package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidegate/tidegate/loadgen"
)

const barWidth = 48

// demoView redraws a panel on a terminal, and otherwise prints a line each second.
type demoView struct {
	out      io.Writer
	redraws  bool
	topRate  float64
	deadline time.Duration

	drawnLines int
	topZones   int
	printedAt  time.Duration
}

func (v *demoView) show(m loadgen.Moment) {
	p := float64(m.Processed-m.Late) / float64(max(m.Processed+m.Shed, 1))
	if !v.redraws {
		if m.At-v.printedAt >= time.Second {
			v.printedAt = m.At.Truncate(time.Second)
			_, _ = fmt.Fprintf(v.out, "%4.0fs  offered %6s/s  predicted %6s/s  processed %6s/s  waiting %6s  P %.3f\n",
				m.At.Seconds(), commas(m.OfferedRate), commas(m.PredictedRate), commas(m.ProcessedRate), commas(m.Zones.Waiting), p)
		}
		return
	}
	ring, legend := v.zones(m)
	lines := []string{
		row("offered", m.OfferedRate/v.topRate, commas(m.OfferedRate)+"/s"),
		row("predicted", m.PredictedRate/v.topRate, commas(m.PredictedRate)+"/s"),
		row("processed", m.ProcessedRate/v.topRate, commas(m.ProcessedRate)+"/s"),
		"", "ring       " + ring, legend, "",
		row("age", float64(m.OldestAge)/float64(v.deadline), fmt.Sprint(m.OldestAge.Round(time.Millisecond), " of ", v.deadline)),
		row("P", p, fmt.Sprintf("%.3f", p)),
		fmt.Sprintf("%-10s %s processed, %s late, %s shed", m.At.Round(time.Second), commas(m.Processed), commas(m.Late), commas(m.Shed)),
	}
	const lineUp, clearRest = "\x1b[A", "\x1b[K\n"
	_, _ = io.WriteString(v.out, strings.Repeat(lineUp, v.drawnLines)+strings.Join(lines, clearRest)+clearRest)
	v.drawnLines = len(lines)
}

func row(name string, share float64, value string) string {
	filled := min(int(share*barWidth+0.5), barWidth)
	return fmt.Sprintf("%-10s %s%s %s", name, strings.Repeat("█", filled), strings.Repeat("·", barWidth-filled), value)
}

// zones draws the ring unrolled, on the scale of the largest that it has been.
func (v *demoView) zones(m loadgen.Moment) (ring, legend string) {
	zones := []struct {
		name, mark string
		records    int
	}{
		{"window", "▓", m.Zones.Window}, {"processing", "█", m.Zones.InFlight + m.Zones.Waiting},
		{"input", "▒", m.Zones.Input}, {"idle", "░", m.Zones.Idle},
	}
	total := 0
	for _, zone := range zones {
		total += zone.records
	}
	v.topZones = max(v.topZones, total, 1)
	legend = strings.Repeat(" ", 9)
	for _, zone := range zones {
		ring += strings.Repeat(zone.mark, (zone.records*barWidth+v.topZones-1)/v.topZones)
		legend += fmt.Sprintf("  %s %s %s", zone.mark, zone.name, commas(zone.records))
	}
	return ring, legend
}
