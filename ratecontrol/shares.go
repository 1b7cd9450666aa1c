package ratecontrol

import (
	"cmp"
	"math"
	"slices"
)

// shareByRank serves the ranks from the highest down. Within a rank it shares by
// max-min fairness: from the smallest key up, each takes an even part of what is left, or all it has.
func (t *thinning) shareByRank(budget int) {
	order := make([]*group, len(t.groups))
	for i := range order {
		order[i] = &t.groups[i]
	}
	t.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] }) // so that no key always loses a tie
	slices.SortFunc(order, func(a, b *group) int { return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.records, b.records)) })
	for len(order) > 0 {
		peers := slices.IndexFunc(order, func(g *group) bool { return g.rank != order[0].rank })
		if peers < 0 {
			peers = len(order)
		}
		for i, g := range order[:peers] {
			g.share = min(float64(budget)/float64(peers-i), float64(g.records))
			g.quota = int(g.share)
			budget -= g.quota
		}
		// With less than a record for each key, whole quotas would give some keys no chance at all.
		if t.rules.Sample && order[0].quota == 0 {
			for _, g := range order[:peers] {
				g.share, g.quota = order[0].share, 0
			}
		}
		order = order[peers:]
	}
}

// setThresholds finds for each group the weight at which its share is expected to survive.
// Records that earlier thinnings have made as heavy stay, which keeps weights even and the variance least.
func (t *thinning) setThresholds() {
	const passes = 4
	for i := range t.groups {
		t.groups[i].threshold = math.Inf(1)
	}
	for range passes {
		for _, m := range t.members {
			if g := &t.groups[m.group]; m.weight < g.threshold {
				g.lightWeight += m.weight * float64(m.records)
			} else {
				g.heavyRecords += int(m.records)
			}
		}
		for i := range t.groups {
			g := &t.groups[i]
			if room := g.share - float64(g.heavyRecords); room > 0 {
				g.threshold = math.Ceil(g.lightWeight/room*100) / 100 // a short number, for the job to read
			}
			g.lightWeight, g.heavyRecords = 0, 0
		}
	}
}
