package ratecontrol

// Outcome is how a record was settled: processed, or shed for a reason.
type Outcome uint8

// The outcomes. All but Processed are reasons for shedding.
const (
	Processed       Outcome = iota
	ShedDeadline            // it could no longer be processed within the deadline
	ShedMemory              // the memory cap was reached
	ShedSampled             // it was thinned out, and a survivor carries its weight
	ShedStale               // it was too old on arrival
	ShedRefused             // the processor rejected it for good
	ShedUnconfirmed         // it was sent, and given up with no answer
	ShedShutdown            // it was still waiting at the end
	ShedDamaged             // the disk no longer had it
	outcomes
)

var outcomeNames = [outcomes]string{"processed", "deadline", "memory", "sampled", "stale", "refused", "unconfirmed", "shutdown", "damaged"}

// String is the outcome's name in statistics.
func (o Outcome) String() string { return outcomeNames[o] }

// Ledger is the account of one lane, in records.
type Ledger struct {
	Received uint64
	Late     uint64 // processed, but after the deadline
	Pending  uint64 // counted in the ring, independently of the other figures
	// LostWeight is how many records were shed with no survivor's weight to stand for them, counting those that they stood for.
	LostWeight float64
	settled    [outcomes]uint64
}

// RankLedger is the account of one rank.
type RankLedger struct{ Received, Processed, Shed uint64 }

// Settle books records. late matters only for processed ones, and weight only for shed ones.
func (l *Ledger) Settle(outcome Outcome, records int, weight float64, late bool) {
	switch l.settled[outcome] += uint64(records); {
	case outcome == Processed && late:
		l.Late += uint64(records)
	case outcome != Processed && outcome != ShedSampled:
		l.LostWeight += max(weight, 1) * float64(records)
	}
}

// Known reports whether o is one of the outcomes. Their numbers are stored on disk, and never change.
func (o Outcome) Known() bool { return o < outcomes }

// Count is the number of records with the given outcome.
func (l Ledger) Count(outcome Outcome) uint64 { return l.settled[outcome] }

// Shed is the number of records shed for any reason.
func (l Ledger) Shed() (records uint64) {
	for _, count := range l.settled[Processed+1:] {
		records += count
	}
	return records
}

// ShedByReason lists every reason by name, also those that never occurred.
func (l Ledger) ShedByReason() map[string]uint64 {
	counts := make(map[string]uint64, outcomes)
	for reason := Processed + 1; reason < outcomes; reason++ {
		counts[reason.String()] = l.settled[reason]
	}
	return counts
}

// P is the share of the received records that were processed within the deadline, and 1 before the first.
func (l Ledger) P() float64 {
	if l.Received == 0 {
		return 1
	}
	return float64(l.settled[Processed]-l.Late) / float64(l.Received)
}
