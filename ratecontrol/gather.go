package ratecontrol

import "time"

// NoGather is the Gather of a [Config] whose calls leave as soon as the job can take them.
const NoGather time.Duration = -1

const (
	// A remote job gets about this many requests for each T, but at least one a second.
	gathersPerDeadline, longestGather = 10, time.Second
	// While a call is out, the next gathers this many times as long. A store that has slowed down then gets fewer requests, not more at once.
	busyGathers = 3
	// A call to a local processor costs little, so it waits less, and only for a batch that still fits the CPU's cache.
	localGathersPerDeadline, longestLocalGather, localBatchBytes = 40, 25 * time.Millisecond, 256 << 10
	// A batch gathers for no more than this share of the time that its oldest record can spare.
	gatherShare = 0.5
	// Ahead of an overload, a batch leaves once its records are work for this share of the spacing, and for so many requests.
	urgentShare, urgentRequests = 0.2, 4
)

// gatheredAt is when the waiting records are worth a call.
func (d *Dispatcher) gatheredAt() time.Duration {
	p, source := d.pace, d.source()
	records, bytes := source.Waiting()
	full := records >= min(p.sizing.records, d.retries.gaps.fitting()) || bytes >= p.batchBytes() || !d.config.Remote && bytes >= localBatchBytes
	switch {
	case d.Health() != Healthy || d.retries.inDoubt() || records == 0:
		return 0
	case !p.model.Known() && d.flight.active() > 0:
		return d.lastLaunch + d.config.Deadline/(2*gathersPerDeadline)
	case full || source != d.ring:
		return 0
	}
	oldest, _ := d.oldestWaiting()
	if d.config.Gather == 0 && d.overloadAhead(records, oldest) {
		return 0
	}
	spacing := d.gather()
	if d.config.Gather == 0 && d.config.Remote && d.flight.active() > 0 {
		spacing *= busyGathers
	}
	return min(d.lastLaunch+spacing, oldest+scaled(p.horizon()-p.allowance(records), gatherShare))
}

// overloadAhead reports whether the job should not stand idle any longer: the forecast is over its
// capacity, or a lane that was behind not long ago again gets records faster than the job does them.
func (d *Dispatcher) overloadAhead(records int, oldest time.Duration) bool {
	p := d.pace
	forecast, lately := p.load.demand > p.sizing.rate, d.now < d.behindUntil+burstSpacing*p.horizon()
	if !forecast && !lately {
		return false
	}
	work := (p.work(records) - urgentRequests*p.work(1)) / time.Duration(p.workers())
	return work >= scaled(d.gather(), urgentShare) && (forecast || work > d.now-oldest)
}

// gather is the spacing of calls that are not full.
func (d *Dispatcher) gather() time.Duration {
	switch {
	case d.config.Gather != 0:
		return max(d.config.Gather, 0)
	case d.config.Remote:
		return min(d.config.Deadline/gathersPerDeadline, longestGather)
	}
	return min(d.config.Deadline/localGathersPerDeadline, longestLocalGather)
}
