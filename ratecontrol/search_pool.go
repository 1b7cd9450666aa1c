package ratecontrol

// What the search knows of a job that is a pool of workers.

// nearlyDouble is what twice the calls earn only if each finds a worker of its own.
const nearlyDouble = 1.6

func (h *search) countWorkers(p *pace, gain float64) {
	switch {
	case h.trial == moreCalls && gain > nearlyDouble:
		h.workers = p.shape.calls
	case h.trial == fewerCalls && gain < 1/nearlyDouble:
		h.workers = h.wasShape.calls
	case h.trial == fewerCalls && gain >= lossToKeep && p.shape.calls < h.workers:
		h.workers = 0
	}
}

// lacksSpares is whether this many calls leave the workers none to go on with, so that every hiccup idles them.
func (h *search) lacksSpares(calls int) bool { return calls > 2 && calls <= h.workers }

// deservesRetrial is whether a stutter may have hidden idle workers. To miss them costs half the rate
// until the next trial. But a long trial with much slack would cost records their deadline.
func (h *search) deservesRetrial(p *pace) bool {
	stuttered := h.slowest-h.fastest > p.slack()/2
	return stuttered && h.trial == moreCalls && h.wasShape.calls > 2 && !h.retrial && p.slack() < p.deadline/8
}
