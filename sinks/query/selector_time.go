package query

import "github.com/tidegate/tidegate/sinks/query/internal/syntax"

// endsAtTo is false for a single window over input that has an end: a pipe may be in any order, so that reads all of it.
func (r *selector) endsAtTo() bool { return r.node.job.live || r.hasTimeWindow() && r.slide+r.gap != 0 }

// nextEnd is that of the next window to emit.
func (r *selector) nextEnd() int64 {
	switch {
	case !r.hasTimeWindow() || len(r.scopes) == 0:
		return never
	case r.gap > 0:
		return r.scopes[0].queuedEnd
	}
	return r.scopes[0].nextEnd
}

func (r *selector) setDue() {
	if r.dueAt = min(r.nextEnd(), r.nextEarly); r.endsAtTo() {
		r.dueAt = min(r.dueAt, r.to)
	}
}

func (r *selector) due(closing bool) int64 {
	switch {
	case !closing:
		return r.dueAt
	case r.nextEnd() <= r.to && (r.gap > 0 || r.Window.Kind == syntax.Range && r.scopes[0].holdsRows()):
		return r.nextEnd()
	}
	return never
}

func (r *selector) advance(watermark int64) {
	if r.EmitEmpty && r.scopes[0].nextEnd == never && watermark >= r.from {
		r.scopes[0].nextEnd = r.endAfter(watermark)
		r.setDue()
	}
	for r.dueAt <= watermark && r.node.running() {
		switch end := r.nextEnd(); {
		case r.nextEarly < min(end, r.to):
			r.emitEarly(watermark)
		case end > r.to || end == r.to && r.length == 0 && r.gap == 0: // flush emits a landmark's last window
			r.flush()
			r.node.finish()
		case r.gap > 0:
			r.closeSession()
		default:
			r.slideOn(r.scopes[0])
			r.skipGap(watermark)
		}
		r.setDue()
	}
}

// skipGap passes over windows whose rows would all be the same, since a gap of years must not hold everything up.
func (r *selector) skipGap(watermark int64) {
	s, last := r.scopes[0], floorTo(min(max(watermark, r.node.job.graph.reach()), r.to-1), r.slide)
	if s.nextEnd != never && (last-s.nextEnd)/r.slide > maxSlides && (r.length == 0 || s.empty()) {
		s.nextEnd = last
	}
}

func (r *selector) slideOn(s *scope) {
	r.emitWindow(s, s.nextEnd, false)
	ended := s.nextEnd
	r.openFrom, r.openTo, s.nextEnd = 0, 0, ended+r.slide
	if r.expire(s, s.nextEnd); s.empty() && !r.EmitEmpty {
		s.nextEnd = never
	}
	if r.nextEarly = never; !s.empty() {
		r.planEarly(ended)
	}
}

// planEarly follows a row or a window at some time.
func (r *selector) planEarly(now int64) {
	if every := r.EmitEvery.Microseconds(); every > 0 && r.nextEarly == never {
		r.nextEarly = floorTo(now, every) + every
	}
}

func (r *selector) emitEarly(watermark int64) {
	switch {
	case r.node.job.closing:
	case r.gap > 0:
		for _, s := range r.sessionsByEnd() {
			r.emitWindow(s, s.nextEnd, true)
		}
	case r.scopes[0].holdsRows():
		r.emitWindow(r.scopes[0], min(r.scopes[0].nextEnd, r.lastOnlyEnd()), true)
	}
	every := r.EmitEvery.Microseconds()
	if r.nextEarly += every; (watermark-r.nextEarly)/every > maxSlides {
		r.nextEarly = floorTo(watermark, every)
	}
	if len(r.scopes) == 0 {
		r.nextEarly = never
	}
}

// lastOnlyEnd is the end of a window that does not move.
func (r *selector) lastOnlyEnd() int64 {
	if r.slide == 0 {
		return r.to
	}
	return never
}

func (r *selector) end(int) { r.flush() }

// flush emits every window that holds a row, at the end of the input.
func (r *selector) flush() {
	for r.gap > 0 && len(r.scopes) > 0 && r.node.running() {
		r.closeSession()
	}
	for _, s := range r.scopes {
		switch {
		case r.atOnce:
		case r.slide == 0:
			r.emitWindow(s, r.to, false)
		case r.Window.Kind == syntax.Range:
			for s.nextEnd != never && s.holdsRows() && r.node.running() {
				r.slideOn(s)
			}
		case s.nextEnd != never:
			r.emitWindow(s, s.nextEnd, false)
		}
	}
}
