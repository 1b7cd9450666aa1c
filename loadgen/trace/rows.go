package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// unevenness is the share by which the spacing of counts may vary, as that of scrapes or of months does.
const unevenness = 0.2

// row is a count or a rate.
type row struct {
	at    instant
	value float64
	line  int
}

func (r *Reader) traceOfRows() (t Trace, err error) {
	if len(r.rows) == 0 {
		return t, errors.New("line 1: the trace has no rows; give rows of time and rate, such as 0,100")
	}
	firstLine := r.rows[0].line
	rows, gaps, err := r.sortedRows()
	if err != nil {
		return t, err
	}
	l, err := r.layout.settled(gaps)
	if err != nil {
		return t, err
	}
	t = Trace{kind: l.kind, meaning: l.meaning(l.per), start: time.UnixMicro(r.settled(rows[0].at)).UTC(), resolution: l.per}
	if len(gaps) == 0 {
		gaps = []time.Duration{l.per}
	} else if l.kind == Rates {
		t.resolution = median(gaps)
	}
	var start time.Duration
	for i, row := range rows {
		gap := gaps[min(i, len(gaps)-1)]
		bin := Bin{start, gap, row.value / l.per.Seconds()}
		if l.kind == Counts {
			if i+1 == len(rows) || !near(gap, l.per) {
				bin.Length = l.per
			}
			bin.Rate = row.value / bin.Length.Seconds()
		}
		if row.value > 0 {
			t.bins = append(t.bins, bin)
		}
		t.records, t.length, start = t.records+bin.Rate*bin.Length.Seconds(), start+bin.Length, start+gap
	}
	if t.records == 0 {
		err = fmt.Errorf("line %d: this row and all after it are 0; give at least one above 0", firstLine)
	}
	return t, err
}

// sortedRows adds up the counts of one time. gaps lie between the rows.
func (r *Reader) sortedRows() (rows []row, gaps []time.Duration, err error) {
	slices.SortStableFunc(r.rows, func(a, b row) int { return cmp.Compare(r.settled(a.at), r.settled(b.at)) })
	rows = r.rows[:1]
	for _, next := range r.rows[1:] {
		first, last := rows[0].at, &rows[len(rows)-1]
		switch gap := r.settled(next.at) - r.settled(last.at); {
		case r.order == 0 && next.at.dayFirst-first.dayFirst != next.at.monthFirst-first.monthFirst:
			return nil, nil, fmt.Errorf("line %d: %w", next.line, errDateOrder)
		case r.settled(next.at)-r.settled(first) > maxSpan.Microseconds():
			return nil, nil, fmt.Errorf("line %d: %w", next.line, errTooLong)
		case gap > 0:
			rows, gaps = append(rows, next), append(gaps, time.Duration(gap)*time.Microsecond)
		case r.layout.kind == Counts:
			last.value += next.value
		case r.layout.kind == Rates:
			return nil, nil, fmt.Errorf("line %d: its time is also that of line %d; give one rate for each time", next.line, last.line)
		default:
			return nil, nil, r.layout.unclear()
		}
	}
	r.dated = r.dated && (r.order != 0 || rows[0].at.dayFirst == rows[0].at.monthFirst)
	return rows, gaps, nil
}

func near(gap, interval time.Duration) bool {
	return float64((gap - interval).Abs()) <= unevenness*float64(interval)
}

func (l layout) unclear() error {
	return fmt.Errorf("cannot tell what the column %.40q holds; give --per 1m if it counts the records of a minute, --per 1s if it is a rate per second, or --time %.40q if each row is one event",
		l.value, l.time)
}

// settled completes the layout from the spacing of the rows.
func (l layout) settled(gaps []time.Duration) (layout, error) {
	shortest := l.per
	if len(gaps) > 0 {
		shortest = slices.Min(gaps)
	}
	switch {
	case l.kind == "" && len(gaps) > 0 && shortest == time.Second && slices.Max(gaps) == shortest: // both readings agree
		l.kind, l.per = Rates, time.Second
	case l.kind == "":
		return l, l.unclear()
	case l.per == 0:
		return l.withInterval(gaps)
	case measureOf(l.value).kind == Counts && shortest > l.per:
	case l.kind == Counts && !near(shortest, l.per):
		l.kind = Rates
	case l.kind == Rates && l.per > time.Second && near(shortest, l.per): // such as requests_per_minute, by the minute
		l.kind = Counts
	}
	return l, nil
}

// withInterval finds what span each count is for: one that all gaps are about whole multiples of.
func (l layout) withInterval(gaps []time.Duration) (layout, error) {
	if len(gaps) > 0 {
		shortest := slices.Min(gaps)
		l.per = median(slices.DeleteFunc(slices.Clone(gaps), func(gap time.Duration) bool { return gap > shortest*3/2 }))
		if !slices.ContainsFunc(gaps, func(gap time.Duration) bool { return !near(l.per+gap-gap.Round(l.per), l.per) }) {
			return l, nil
		}
	}
	return l, fmt.Errorf("the rows do not show what interval the column %.40q counts; give it, as in --per 1m", l.value)
}
