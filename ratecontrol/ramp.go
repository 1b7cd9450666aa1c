package ratecontrol

// ramp opens the window in a few round trips when a single record takes long
// and further ones add little, which the pace alone would take dozens to find.
type ramp struct {
	over        bool // a call has come near the target
	window      float64
	flatRecords int // the largest batch that took no longer than a single record
}

func (r *ramp) observe(p *pace, s sample) {
	if r.over {
		return
	}
	if s.latency < p.base+p.base/4 {
		r.flatRecords = max(r.flatRecords, s.records)
	}
	if s.latency > p.base+p.slack()/2 {
		r.observeSlow(p, s)
		return
	}
	// No queue can make a call slower than in proportion to the load.
	safe := float64(min(s.load, 32)) * min(float64(p.deadline*3/4)/float64(s.latency), 6)
	if s.backlogged {
		// Even if all the time beyond base was work on this batch, this many records fit.
		work, room := max(s.latency-p.base, p.base/32, 1), p.slack()
		if p.bridging {
			room = max(room, p.base)
		}
		fits := float64(s.records-1) * float64(room) / float64(work)
		safe = max(safe, min(fits, 16*float64(s.load)))
	}
	r.window = max(r.window, safe)
}

func (r *ramp) observeSlow(p *pace, s sample) {
	queued := s.load > s.records && p.base > p.deadline/64 && !p.bridging
	switch {
	case queued && s.records == 1:
		// This cannot tell slow records from slow requests yet.
	case queued && r.flatRecords > 1 && s.records <= r.flatRecords:
		p.shape.calls = 1 // requests are slow whatever their size, and wait for each other
	default:
		r.over, r.window = true, 0
	}
}
