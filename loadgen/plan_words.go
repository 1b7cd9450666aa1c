package loadgen

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tidegate/tidegate/loadgen/trace"
)

// CoarseWarning goes with a P that is given as a range.
func CoarseWarning(load Load) string {
	return fmt.Sprintf("The load has a resolution of %s, so it cannot show what happens within a shorter deadline. "+
		"P is then a range, from random arrivals within each interval to even ones. Real bursts can be worse; a log with a row for each event shows them.",
		trace.Span(load.Resolution().Seconds()))
}

func percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1e6+1e-3)/1e4, 'f', -1, 64) + "%"
}

// Range writes P with three decimals, rounded down so that only no loss at all is 1.
func (c Cell) Range() string {
	text := func(p float64) string { return strconv.FormatFloat(math.Floor(p*1000+rounding)/1000, 'f', 3, 64) }
	if text(c.RandomP) == text(c.P) {
		return text(c.P)
	}
	return text(c.RandomP) + "–" + text(c.P)
}

// Memory writes the memory for people.
func (c Cell) Memory() string { return humanize.IBytes(uint64(c.MemoryBytes)) }

// Rows is the table, with a row for each capacity.
func (p Plan) Rows() [][]Cell {
	columns := slices.IndexFunc(append(p.Table[:len(p.Table):len(p.Table)], Cell{}), func(c Cell) bool { return c.Capacity != p.Table[0].Capacity })
	return slices.Collect(slices.Chunk(p.Table, columns))
}

func (p *Plan) explain(q Question) {
	a, within := &p.Answer, trace.Span(q.Deadline.Seconds())
	needed := trace.Amount(a.Capacity)
	if a.EvenCapacity < a.Capacity {
		needed = trace.Amount(a.EvenCapacity) + " to " + needed
	}
	a.Sentence = fmt.Sprintf("To process %s within %s the job must do %s records a second; it gets %s on average and %s at the peak.",
		percent(q.TargetP), within, needed, trace.Amount(p.Load.MeanRate), trace.Amount(p.Load.PeakRate))

	if slices.ContainsFunc(append([]Cell{a.Cell}, p.Table...), func(c Cell) bool { return q.coarse(seconds(c.DeadlineSeconds)) }) {
		p.Assumptions = append(p.Assumptions, CoarseWarning(q.Load))
	}
	job := "The job works at a steady rate, and a request costs it nothing besides its records. --job measures a real one."
	if p.Job != nil {
		job = q.Job.String() + " Other capacities differ from it only in the time for each record."
		verdict, least := "enough", ""
		if p.Job.RandomP < q.TargetP {
			verdict = "not enough"
		}
		if !q.Job.Saturated {
			least = "at least "
		}
		p.Job.Sentence = fmt.Sprintf("Your job does %s%s records a second, which is %s: P = %s within %s.", least, trace.Amount(q.Job.Capacity), verdict, p.Job.Range(), within)
	}
	p.Assumptions = append(p.Assumptions, job,
		fmt.Sprintf("Memory is that of the waiting records, at %d bytes each; --max-memory must leave room for it.", q.RecordBytes))
	if a.Estimated || slices.ContainsFunc(p.Table, func(c Cell) bool { return c.Estimated }) {
		p.Assumptions = append(p.Assumptions, "Where the busy time is long, P comes from an ideal queue over the whole load, corrected by simulating the gateway on a sample of that time.")
	}
}
