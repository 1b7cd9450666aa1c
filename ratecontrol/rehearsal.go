package ratecontrol

import (
	"bytes"

	"github.com/tidegate/tidegate/ringbuf"
)

var placeholders = bytes.Repeat([]byte{'\n'}, 4096)

// A dry run sheds in a twin dispatcher, the rehearsal. That holds a byte for each record and makes no
// calls: the real job has all the twin's work and more, so the twin gets done whatever the real job does.

func (d *Dispatcher) rehearseArrival(run ringbuf.Run) {
	for left := run.Count; left > 0; left -= run.Count {
		run.Count = min(left, len(placeholders))
		run.Lines = placeholders[:run.Count]
		if rest := d.rehearsal.Offer(d.now, run); rest.Count > 0 {
			d.rehearsal.Drop(d.now, rest, ShedMemory)
		}
	}
}

// rehearse has the twin shed what it must, and then process as many records as the real job just has.
func (d *Dispatcher) rehearse(records int) {
	twin := d.rehearsal
	twin.pace, twin.monitor = d.pace, d.monitor
	twin.advance(d.now)
	if d.now >= twin.thinningDue() {
		twin.thinBacklog()
	}
	if records > 0 {
		twin.shedDoomed(d.now - d.config.Deadline)
	}
	twin.ring.ShedOldest(records, twin.shedAs(Processed))
}

// Rehearsed is the ledger that a dry run would have had.
func (d *Dispatcher) Rehearsed() (ledger Ledger, ranks []RankLedger) {
	if d.rehearsal == nil {
		return Ledger{}, nil
	}
	return d.rehearsal.Ledger(), d.rehearsal.Ranks()
}
