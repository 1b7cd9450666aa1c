package ratecontrol

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// So many strikes show that the fault probably lies with a batch. For an outright refusal, they prove it.
	probableStrikes = 2
	// A lane that may shed does not wait for that proof, but only for so many refusals of the record alone.
	loneRefusals = 3
	// A batch whose outcome is unknown keeps its records together, so that the job can tell a repeat, until it has so many.
	strikesToSplitUnknown = 3
	// A record that only fails is given up when a good one would fail as often with this chance, and after no fewer strikes.
	mistakenChance, leastStrikes = 1e-9, 5
	// The share of calls that fail by accident starts at this, and follows about so many calls.
	firstAccidentShare, accidentMemory = 0.1, 50
	// The distance between bad records follows about so many of them, and is used after that many.
	gapMemory = 4
)

// suspect is a batch that has failed in a way for which one of its records may be to blame, or a part of one.
// It stays on loan from its ring.
type suspect struct {
	batch  ringbuf.Batch
	source *ringbuf.Ring
	parent *suspect
	open   int // its parts that are not confirmed

	// A strike is a failure that the last one's cause cannot explain unless that is in the batch, since the job took another call between them.
	strikes  int
	struckAt uint64 // the number of the last call that had left by then
	failures int    // of exactly these records
	last     Result
	unknown  bool // the job may have done it
	retryAt  time.Duration
	// awaitsProof lets later records go first. The job was away for the one that stepped over, perhaps because this batch had crashed it.
	awaitsProof bool
}

// evidence adds the strikes of the batches that it came from, where all their other records have gone through.
func (s *suspect) evidence() int {
	if s.parent != nil && s.parent.open == 1 {
		return s.strikes + s.parent.evidence()
	}
	return s.strikes
}

func (s *suspect) acquit() {
	if s.parent != nil {
		if s.parent.open--; s.parent.open == 0 {
			s.parent.acquit()
		}
	}
}

// split returns its first records, and the rest.
func (s *suspect) split(records int) (head, tail *suspect) {
	s.open = 2
	head = &suspect{source: s.source, parent: s, struckAt: s.struckAt, batch: s.batch.Cut(records)}
	tail = &suspect{source: s.source, parent: s, struckAt: s.struckAt, batch: s.batch}
	s.batch = ringbuf.Batch{}
	return head, tail
}

// accidents is how often good batches fail.
type accidents struct{ failures, calls float64 }

func (a *accidents) confirmed(strikes int) {
	const keep = 1 - 1.0/accidentMemory
	a.failures, a.calls = keep*a.failures+float64(strikes), keep*a.calls+float64(strikes+1)
}

func (a *accidents) strikesToProve() int {
	return max(int(math.Ceil(math.Log(mistakenChance)/math.Log(a.failures/a.calls))), leastStrikes)
}

// badGaps is how many records go through between two bad ones.
type badGaps struct {
	mean        float64
	since, seen int
}

func (g *badGaps) found() {
	g.seen++
	g.mean += (float64(g.since) - g.mean) / float64(min(g.seen, gapMemory))
	g.since = 0
}

// fitting is the batch size that holds about one bad record.
func (g *badGaps) fitting() int {
	if g.seen < gapMemory {
		return unlimited
	}
	return max(int(g.mean), g.since, 1)
}

// steady reports whether another bad record is to be expected.
func (g *badGaps) steady() bool { return g.seen >= gapMemory && float64(g.since) < gapMemory*g.mean }
