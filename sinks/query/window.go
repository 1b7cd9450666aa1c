package query

import (
	"cmp"
	"math"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const (
	never     = math.MaxInt64
	beforeAll = math.MinInt64
	// maxSlides bounds how many windows a single record can bring about.
	maxSlides = 100_000
)

// layout is where a query's windows lie. Positions are Unix microseconds, or numbers of records.
type layout struct {
	length   int64 // 0 if the window has a fixed start, and so a single pane
	shown    int64 // from window_start to window_end
	gap      int64 // of sessions
	slide    int64 // 0 if there is only one window
	pane     int64
	from, to int64 // records outside are not looked at
}

func layoutOf(q *plan) layout {
	l, w := layout{from: beforeAll, to: never}, q.Window
	from, to := q.span()
	if !from.IsZero() {
		l.from = from.UnixMicro()
	}
	if !to.IsZero() {
		l.to = to.UnixMicro()
	}
	switch w.Kind {
	case syntax.Range:
		l.length, l.slide = w.Range.Microseconds(), cmp.Or(w.Slide, w.Range).Microseconds()
	case syntax.Rows:
		l.length, l.slide = int64(w.Rows), int64(cmp.Or(w.SlideRows, w.Rows))
		if len(w.Partition) > 0 {
			l.slide = int64(cmp.Or(w.SlideRows, 1))
		}
	case syntax.Since:
		l.slide = w.Slide.Microseconds()
	case syntax.Session:
		l.gap = w.Range.Microseconds()
	}
	if l.shown = l.length; q.joinedSpan > 0 {
		l.length, l.shown = l.slide, q.joinedSpan
	}
	l.pane = l.slide
	for rest := l.length; rest != 0; {
		l.pane, rest = rest, l.pane%rest
	}
	return l
}

func floorTo(position, unit int64) int64 { return position - (position%unit+unit)%unit }

// paneAt names the pane that holds a position by its start.
func (l layout) paneAt(position int64) int64 {
	if l.length == 0 {
		return 0
	}
	return floorTo(position, l.pane)
}

// endAfter is the end of the first window that ends after a position.
func (l layout) endAfter(position int64) int64 {
	if l.slide == 0 {
		return never
	}
	return floorTo(position, l.slide) + l.slide
}

// firstPane is the oldest pane of the window that ends at end.
func (l layout) firstPane(end int64) int64 {
	if l.length == 0 {
		return beforeAll
	}
	return end - l.length
}

// lastEnd is the end of the last window that holds a pane.
func (l layout) lastEnd(pane int64) int64 {
	if l.length == 0 {
		return never
	}
	return floorTo(pane+l.length, l.slide)
}
