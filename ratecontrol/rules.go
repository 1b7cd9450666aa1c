package ratecontrol

import (
	"math"
	"math/rand/v2"

	"github.com/tidegate/tidegate/ringbuf"
)

// DefaultMaxKeys is the MaxKeys of [Rules] that have none.
const DefaultMaxKeys = 100_000

// Rules choose which records go under overload. They combine: ranks are served
// first, keys share what their rank gets, and sampling picks within each key. With none, the oldest go.
type Rules struct {
	Ranked  bool // lower ranks go first
	Fair    bool // the keys with the most records go first
	Sample  bool // thin at random, and weight the survivors
	MaxKeys int  // keys that are told apart at one time; further ones share as one
}

func (r Rules) any() bool { return r.Ranked || r.Fair || r.Sample }

// group is the records of one class in the part of the backlog that is being thinned.
type group struct {
	rank    uint8
	records int
	share   float64 // how many may stay
	quota   int     // likewise, in whole records

	threshold    float64 // for sampling: lighter records stay with probability weight ÷ threshold
	lightWeight  float64
	heavyRecords int
}

// member is a run of that part.
type member struct {
	group   int32
	records int32
	weight  float64
}

// thinning is one decision on who stays.
type thinning struct {
	rules   Rules
	random  *rand.Rand
	groups  []group
	members []member
	index   map[ringbuf.Class]int32

	next      int // the member that is being judged
	leftInRun int
}

// newThinning decides which of the first records of ring stay, so that about budget do.
func newThinning(rules Rules, random *rand.Rand, ring *ringbuf.Ring, records, budget int) *thinning {
	t := &thinning{rules: rules, random: random, index: map[ringbuf.Class]int32{}}
	for run := range ring.Runs() {
		if records <= 0 {
			break
		}
		count, i := min(run.Count, records), t.groupOf(run.Class)
		t.groups[i].records += count
		t.members, records = append(t.members, member{i, int32(count), run.Weight}), records-count
	}
	t.shareByRank(budget)
	if rules.Sample {
		t.setThresholds()
	}
	return t
}

func (t *thinning) groupOf(class ringbuf.Class) int32 {
	if !t.rules.Ranked {
		class.Rank = 0
	}
	if _, known := t.index[class]; !t.rules.Fair || !known && len(t.groups) >= t.rules.MaxKeys {
		class.Key = 0
	}
	i, known := t.index[class]
	if !known {
		i, t.groups = int32(len(t.groups)), append(t.groups, group{rank: class.Rank})
		t.index[class] = i
	}
	return i
}

// judge is for [ringbuf.Ring.Thin].
func (t *thinning) judge(run ringbuf.Run) (records int, weight float64) {
	if t.leftInRun == 0 {
		if t.next == len(t.members) {
			return run.Count, run.Weight
		}
		t.leftInRun = int(t.members[t.next].records)
		t.next++
	}
	records, weight = t.verdict(&t.groups[t.members[t.next-1].group], run.Weight)
	records = min(records, t.leftInRun, run.Count)
	t.leftInRun -= records
	return records, weight
}

func (t *thinning) verdict(g *group, weight float64) (int, float64) {
	switch excess := g.records - g.quota; {
	case excess <= 0 || t.rules.Sample && weight >= g.threshold:
		return math.MaxInt, weight
	case t.rules.Sample:
		if t.random.Float64()*g.threshold < weight {
			return 1, g.threshold
		}
		return 1, 0
	case !t.rules.Fair:
		records := min(excess, t.leftInRun)
		g.records -= records
		return records, 0
	case g.quota == 0:
		return math.MaxInt, 0
	}
	// A key keeps its oldest. If it kept its newest, those of a faster key would always be younger, and never get their turn.
	records := min(g.quota, t.leftInRun)
	g.records, g.quota = g.records-records, g.quota-records
	return records, weight
}
