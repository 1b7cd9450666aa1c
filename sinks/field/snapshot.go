package field

import "time"

// Progress is what [Steps] and a [TimeReader] have learnt from a stream. Snapshots store it by its field names.
type Progress struct {
	Started      bool
	NewestMicros int64
	HeardAt      time.Duration
	Order        DateOrder
}

// Progress reads how far the stream has come. times is nil for arrival time.
func (s *Steps) Progress(times *TimeReader) Progress {
	return Progress{s.started, s.newest, s.heardAt, times.Order()}
}

// Resume carries on from an earlier [Steps.Progress].
func (s *Steps) Resume(from Progress, times *TimeReader) {
	s.started, s.newest, s.heardAt = from.Started, from.NewestMicros, from.HeardAt
	times.Settle(from.Order)
}

// Order is the order of day and month that the dates so far have proved, or 0. r may be nil.
func (r *TimeReader) Order() DateOrder {
	if r == nil {
		return 0
	}
	return r.order
}

// Settle sets the order of day and month. r may be nil.
func (r *TimeReader) Settle(order DateOrder) {
	if r != nil {
		r.order, r.last, r.lastMicros, r.lastErr = order, nil, 0, errNoTime
	}
}
