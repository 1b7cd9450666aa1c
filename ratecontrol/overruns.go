package ratecontrol

import (
	"cmp"
	"slices"
	"time"
)

// risks are the chances of being late that a plan chooses among, each with its score on the normal curve.
var risks = [...]struct{ chance, score float64 }{
	{0.5, 0}, {0.35, 0.39}, {0.25, 0.67}, {0.16, 0.99}, {0.1, 1.28}, {0.06, 1.55}, {0.035, 1.81}, {0.02, 2.05}, {0.01, 2.33}, {0.004, 2.65}, {0.001, 3.09},
}

const (
	// Enough calls to show a chance of 1 in 100, and few enough to follow a change.
	keptOverruns = 256
	// An overrun is part in proportion to the work and part fixed, as a pause is. It is kept as a share of the work plus so many times the noise.
	fixedNoises = 20
	// Until there are many calls, this many imagined ones that were on time keep the first overruns from ruling.
	imaginedCalls = 8
	// When the model finds itself badly wrong, this share of each error is taken to remain.
	fadeShare = 0.5
)

// overruns is by how much the latest calls outlasted their predictions. The errors of a real job have a long tail, which no formula follows.
type overruns struct {
	latest []overrun
	next   int
	sorted []overrun
}

type overrun struct{ share, weight float64 }

func overrunScale(work, noise time.Duration) float64 {
	return work.Seconds() + fixedNoises*noise.Seconds()
}

func (o *overruns) add(excess, work, noise time.Duration) {
	added := overrun{share: excess.Seconds() / overrunScale(work, noise), weight: (work + noise).Seconds()}
	if len(o.latest) < keptOverruns {
		o.latest = append(o.latest, added)
	} else {
		o.latest[o.next] = added
	}
	o.next = (o.next + 1) % keptOverruns
}

// shares lists, for each risk, the overrun that is passed with that chance.
func (o *overruns) shares() (shares [len(risks)]float64) {
	var total float64
	o.sorted = o.sorted[:0]
	for _, v := range o.latest {
		if total += v.weight; v.share > 0 {
			o.sorted = append(o.sorted, v)
		}
	}
	total *= 1 + imaginedCalls/float64(max(len(o.latest), 1))
	slices.SortFunc(o.sorted, func(a, b overrun) int { return cmp.Compare(b.share, a.share) })
	risk, worse := len(risks)-1, 0.0
	for _, v := range o.sorted[min(len(o.sorted), 1):] { // the worst may have been an accident
		for worse += v.weight; risk >= 0 && worse > risks[risk].chance*total; risk-- {
			shares[risk] = v.share
		}
	}
	return shares
}

func (o *overruns) fade() {
	for i := range o.latest {
		o.latest[i].share *= fadeShare
	}
}
