package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

// lag is what is known of a source's open episode.
type lag struct {
	harm         harm
	oldest       time.Duration
	read         uint64 // records that were overdue
	firstBacklog uint64 // messages in the broker
}

// alibi is records that had grown old in a broker, and that a lane's ledger has yet to show as shed or late.
type alibi struct {
	records uint64
	until   time.Time
}

// noteOverdue comes before the lanes are judged, whose harm it may account for.
func (d *Doctor) noteOverdue(r *Reading) {
	for i, source := range r.Sources {
		signs := r.SourceSigns[i]
		if d.book.find(subject{family: brokerLag, source: source.Name}) == nil {
			d.lags[source.Name] = &lag{firstBacklog: max(source.LagMessages, d.last.Sources[i].LagMessages)}
		}
		own := d.lags[source.Name]
		own.oldest, own.read = max(own.oldest, signs.Oldest, d.last.SourceSigns[i].Oldest), own.read+uint64(signs.Overdue)
		for _, l := range d.lanes {
			if signs.Overdue > 0 && slices.Contains(l.now.From, source.Stream) {
				l.alibis[source.Name] = alibi{l.alibis[source.Name].records + uint64(signs.Overdue), r.At.Add(l.deadline() + 2*Interval)}
			}
		}
	}
}

// blameBrokers takes out of a lane's harm what their lag accounts for.
func (d *Doctor) blameBrokers(l *lane, h *harm) {
	for source, a := range l.alibis {
		if d.book.now.After(a.until) {
			delete(l.alibis, source)
			continue
		}
		shed := min(h.shed-h.memory, a.records)
		late := min(h.late, a.records-shed)
		if shed+late > 0 {
			h.shed, h.late, l.alibis[source] = h.shed-shed, h.late-late, alibi{a.records - shed - late, a.until}
			d.lags[source].harm.add(harm{shed: shed, late: late})
			d.book.note(subject{family: brokerLag, source: source})
		}
	}
}

func (d *Doctor) explainLag(source stats.Source) {
	e, own := d.book.find(subject{family: brokerLag, source: source.Name}), d.lags[source.Name]
	if e == nil || e.seenAt != d.book.now {
		return
	}
	own.harm.writeTo(e, 0)
	e.Cause = fmt.Sprintf("messages were up to %s old when they were read", roughly(own.oldest))
	e.Suggested = stats.Suggested{DeadlineSeconds: enough(own.oldest.Seconds() / usableTime)}
	e.Remedy = fmt.Sprintf("T = %s would have covered their age", span(e.Suggested.DeadlineSeconds))
	if e.Lost > 0 {
		e.Remedy += ", and --overflow reject delivers them however late"
	}
	if source.LagMessages == 0 {
		return
	}
	e.Cause += fmt.Sprintf(", and %s more wait in the broker", count(source.LagMessages))
	const telling = 5 // seconds, since brokers are asked only every few
	switch seconds, growth := d.book.now.Sub(e.Began).Seconds(), float64(source.LagMessages)-float64(own.firstBacklog); {
	case seconds < telling:
	case growth < 0:
		e.Remedy = fmt.Sprintf("the backlog clears in about %s; %s", span(enough(float64(source.LagMessages)/-growth*seconds)), e.Remedy)
	default:
		e.Suggested = stats.Suggested{CapacityFactor: enough((1 + growth/float64(max(own.read, 1))) / usableCapacity)}
		e.Remedy = fmt.Sprintf("%v times the capacity would shrink the backlog, if each message is one record", e.Suggested.CapacityFactor)
	}
}
