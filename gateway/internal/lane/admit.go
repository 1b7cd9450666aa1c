package lane

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Rejects reports whether the lane would rather refuse records than shed them.
func (l *Lane) Rejects() bool { return l.config.Rejects }

// runBytes is about what a ring takes to keep track of a run.
const runBytes = 128

// Demand is what a request would ask of a lane.
type Demand struct {
	Records, Bytes int
	standing       float64 // how much of the backlog the request may use, by the rules' view of its first records
}

// Demand leaves out the records that the lane filters.
func (in *Input) Demand(runs []ringbuf.Run) (d Demand) {
	rules := in.screen.Load()
	for _, run := range runs {
		records, bytes := run.Count, len(run.Lines)
		if in.route != nil {
			in.route.Judge(&run)
		}
		if d.Records == 0 || in.route != nil {
			pieces := slices.DeleteFunc(in.split(rules, run), func(p screen.Piece) bool { return p.Filtered })
			if len(pieces) == 0 {
				continue
			}
			records, bytes = 0, 0
			for i := range pieces {
				records, bytes = records+pieces[i].Count, bytes+len(pieces[i].Lines)
			}
			if d.Records == 0 {
				d.standing = in.standingOf(rules, pieces)
			}
		}
		d.Records, d.Bytes = d.Records+records, d.Bytes+bytes+runBytes
	}
	d.Bytes = max(d.Bytes, ringbuf.SegmentBytes)
	return d
}

func (l *Lane) standingOf(rules *screen.Screen, pieces []screen.Piece) float64 {
	if rules.FairBy != "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.keys.IsLarge(pieces[0].Class.Key) {
			return ratecontrol.LeastStanding
		}
	}
	if len(rules.Priorities) == 0 {
		return 1
	}
	var rank uint8
	for i := range pieces {
		rank = max(rank, pieces[i].Class.Rank)
	}
	return ratecontrol.LeastStanding + (1-ratecontrol.LeastStanding)*float64(rank)/float64(len(rules.Priorities))
}

// Admits reports whether the lane could meet a demand in time, and if not, when to ask again. heldBytes is 0 for an idle lane.
func (l *Lane) Admits(d Demand) (ok bool, wait time.Duration, heldBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ok, wait = l.dispatcher.Admits(l.clock.Now(), d.Records, d.standing)
	l.signs.PushedBack = l.signs.PushedBack || !ok
	if l.dispatcher.Ledger().Pending > 0 {
		heldBytes = l.dispatcher.HeldBytes() - l.dispatcher.SpareBytes()
	}
	return ok, wait, heldBytes
}
