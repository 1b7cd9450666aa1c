package loadgen

import (
	"strconv"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

const importantMark = `"sender":"small"`

// Rules are the gateway's shedding rules in a scenario. With any of them on,
// an evenly spread share of the load is important, and comes from a sender of its own.
type Rules struct {
	Priority, Fair, Sample, Reject bool
	ImportantShare                 float64
}

// Any reports whether a rule is on.
func (r Rules) Any() bool { return r.Priority || r.Fair || r.Sample || r.Reject }

func (r Rules) forDispatcher() ratecontrol.Rules {
	return ratecontrol.Rules{Ranked: r.Priority, Fair: r.Fair, Sample: r.Sample}
}

func (r Rules) forLane(lane gateway.Lane) gateway.Lane {
	if r.Priority {
		lane.Priorities = []string{"sender=small"}
	}
	if r.Fair {
		lane.FairBy = "sender"
	}
	if r.Sample {
		lane.Shed = gateway.ShedSample
	}
	return lane
}

// RuleResult is the part of a [Result] that only a run with rules has.
type RuleResult struct {
	ImportantP  *float64 `json:"important_p,omitempty"` // P of the important records
	WeightRatio float64  `json:"weight_ratio,omitzero"` // the weights that the job got, over the records offered
	Rejected    int      `json:"rejected,omitzero"`
}

// marks says which records are important, and counts what becomes of them.
type marks struct {
	rules    Rules
	deadline time.Duration

	seq             int
	importantOnTime int
	weight          float64
}

func newMarks(s Scenario) *marks {
	if s.Policy != Adaptive || !s.Rules.Any() {
		return new(marks)
	}
	return &marks{rules: s.Rules, deadline: s.Deadline}
}

func (m *marks) importantAmong(records int) int {
	return int(float64(records) * m.rules.ImportantShare)
}

func (m *marks) isImportant(seq int) bool { return m.importantAmong(seq+1) > m.importantAmong(seq) }

// next takes as many of the next records as are alike, up to limit.
func (m *marks) next(limit int) (records int, class ringbuf.Class) {
	if m.rules.ImportantShare == 0 {
		return limit, class
	}
	important := m.isImportant(m.seq)
	for records < limit && m.isImportant(m.seq) == important {
		records, m.seq = records+1, m.seq+1
	}
	if important {
		class = ringbuf.Class{Rank: 1, Key: 1}
	}
	return records, class
}

func (m *marks) payload() Payload {
	if !m.rules.Any() {
		return Synthetic(1)
	}
	return func(dst []byte, seq int) []byte {
		sender := `"sender":"large"`
		if m.isImportant(seq) {
			sender = importantMark
		}
		return append(append(append(strconv.AppendInt(append(dst, `{"seq":`...), int64(seq), 10), ','), sender...), "}\n"...)
	}
}

func (m *marks) processed(important bool, records int, weight float64, age time.Duration) {
	if m.weight += weight * float64(records); important && age <= m.deadline {
		m.importantOnTime += records
	}
}

func (m *marks) fill(r *Result, rejected int) {
	if m.rules.Any() {
		importantP := float64(m.importantOnTime) / float64(max(m.importantAmong(r.Offered), 1))
		r.RuleResult, r.Shed = RuleResult{&importantP, m.weight / float64(r.Offered), rejected}, r.Shed-rejected
	}
}
