package ratecontrol

import "time"

// Half a minute of requests, which is as far back as most quotas look.
const (
	markSpacing = 100 * time.Millisecond
	keptMarks   = 300
)

// requestLog counts the requests that the job has not refused.
type requestLog struct {
	count int
	marks []mark
}

type mark struct {
	at    time.Duration
	count int
}

func (h *requestLog) add(now time.Duration) {
	if last := len(h.marks) - 1; last < 0 || now-h.marks[last].at >= markSpacing {
		h.marks = append(h.marks[max(len(h.marks)-keptMarks, 0):], mark{now, h.count})
	}
	h.count++
}

func (h *requestLog) takeBack() { h.count-- }

// highestRate is the least rate at which a token bucket that holds burst's worth would have let them all through.
func (h *requestLog) highestRate(now, burst time.Duration) (perSecond float64) {
	for _, m := range h.marks {
		perSecond = max(perSecond, float64(h.count-m.count)/(now-m.at+burst).Seconds())
	}
	return perSecond
}
