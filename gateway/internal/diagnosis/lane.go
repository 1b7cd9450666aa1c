package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// lane follows one lane from reading to reading.
type lane struct {
	now, before stats.Lane
	signs       LaneSigns
	admissions  [recentSeconds]int // of the last readings
	refused     uint64             // since the last reading, and in no finding yet
	history     history
	strain      strain
	outage      outage
	alibis      map[string]alibi // by source

	// What the last reading showed, whose effects can fall in this one.
	slowestBefore time.Duration
	wasStarting   bool
}

func (l *lane) turnTo(now stats.Lane, signs LaneSigns) {
	l.slowestBefore, l.wasStarting = l.signs.SlowestAnswer, l.signs.Program.Starting
	signs.Failure, signs.Refusal = cmp.Or(signs.Failure, l.signs.Failure), cmp.Or(signs.Refusal, l.signs.Refusal)
	l.before, l.now, l.signs = l.now, now, signs
	copy(l.admissions[1:], l.admissions[:])
	l.admissions[0] = signs.Admissions
	l.refused = l.shedFor(ratecontrol.ShedRefused)
}

func (l *lane) deadline() time.Duration {
	return time.Duration(l.now.DeadlineSeconds * float64(time.Second))
}

func (l *lane) shedFor(reasons ...ratecontrol.Outcome) (records uint64) {
	for _, reason := range reasons {
		records += l.now.Shed[reason.String()] - l.before.Shed[reason.String()]
	}
	return records
}

func (l *lane) note(b *book, family string) *episode {
	e := b.note(subject{family: family, lane: l.now.Name})
	e.Label = l.now.Label
	return e
}

// harm is that since the last reading.
func (l *lane) harm(rejected uint64) harm {
	h := harm{late: l.now.Late - l.before.Late, memory: l.shedFor(ratecontrol.ShedMemory), rejected: rejected}
	h.shed = h.memory + l.shedFor(ratecontrol.ShedDeadline, ratecontrol.ShedSampled, ratecontrol.ShedUnconfirmed)
	if l.now.DryRun != nil { // it is late for the same records
		h.late, h.wouldShed = 0, l.now.DryRun.WouldShed-cmp.Or(l.before.DryRun, new(stats.DryRun)).WouldShed
	}
	return h
}

func (l *lane) second(at time.Time, rejected uint64) Second {
	var shed uint64
	for reason, records := range l.now.Shed {
		shed += records - l.before.Shed[reason]
	}
	return Second{
		At: at.Round(time.Second).Unix(), Received: uint32(l.now.Received - l.before.Received), Rejected: uint32(rejected),
		Processed: uint32(l.now.Processed - l.before.Processed), Late: uint32(l.now.Late - l.before.Late), Shed: uint32(shed),
		PredictedRate: float32(l.now.PredictedRate), OldestAgeSeconds: float32(l.now.OldestAgeSeconds), DeadlineSeconds: float32(l.now.DeadlineSeconds),
	}
}

// lose counts records that are gone for a reason of their own. It is nil for none.
func (l *lane) lose(b *book, code string, records uint64, fate string) *episode {
	if records == 0 {
		return nil
	}
	e := l.note(b, code)
	e.Records += records
	e.Lost, e.effect = e.Records, count(e.Records)+" "+fate
	return e
}

// judgeRecords is for the troubles that lie in the records.
func (l *lane) judgeRecords(b *book) {
	if e := l.lose(b, badRecords, l.refused, "shed"); e != nil {
		e.Cause, e.answer, e.Remedy = l.signs.Refusal.Text, l.signs.Refusal.Answer, "mend their sender; --refused-to keeps each with the reason"
	}
	if e := l.lose(b, staleRecords, l.shedFor(ratecontrol.ShedStale), "shed"); e != nil {
		e.Suggested.MaxAgeSeconds = max(e.Suggested.MaxAgeSeconds, enough(l.signs.Stalest.Seconds()))
		e.Cause = "records were older than --max-age when they came"
		e.Remedy = "check the senders' backlog and clocks; --max-age " + span(e.Suggested.MaxAgeSeconds) + " would have kept all"
	}
	if e := l.lose(b, journalDamaged, l.shedFor(ratecontrol.ShedDamaged), "shed"); e != nil {
		e.Cause, e.Remedy = "spooled records were no longer in the journal", "check the disk, and what else writes to --data-dir"
	}
	if e := l.lose(b, lateEvents, uint64(l.signs.LateRecords), "left out"); e != nil {
		e.Suggested.LatenessSeconds = max(e.Suggested.LatenessSeconds, l.signs.Lateness.Seconds())
		e.Cause, e.Remedy = "records came after their windows had closed", "--lateness "+span(e.Suggested.LatenessSeconds)+" would have kept all"
	}
	if l.now.Skyline != nil {
		l.judgeSkyline(b)
	}
}

func (l *lane) judgeSkyline(b *book) {
	now, before := l.now.Skyline, cmp.Or(l.before.Skyline, new(skyline.Stats))
	for _, name := range slices.Sorted(maps.Keys(now.Skipped)) {
		if e := l.lose(b, skippedRecords, now.Skipped[name]-before.Skipped[name], "left out"); e != nil {
			e.Cause, e.Remedy = fmt.Sprintf("the field %q is missing or unusable", name), "check the names in --skyline and --time against the records"
		}
	}
	if e := l.lose(b, skippedRecords, now.Skewed-before.Skewed, "left out"); e != nil {
		e.Cause, e.Remedy = skewedCause, skewedRemedy
	}
	if e := l.lose(b, skippedRecords, now.OverMemory-before.OverMemory, "left out"); e != nil {
		e.Cause, e.Remedy = "the skyline has outgrown its half of --max-memory", "raise that, or shorten --window"
	}
	if link := now.Link; link != nil && !link.Connected && link.LastError != "" {
		e := l.note(b, linkDown)
		e.Cause, e.Remedy, e.quiet = link.LastError, "start the coordinator, or correct --upstream; the site then catches up by itself", recoveredQuiet
	}
}

const skewedCause, skewedRemedy = "records are dated ahead of the clock", "check the senders' clocks and --time-unit, or raise --max-skew"
