package diagnosis

import "strings"

// harm is records that a lane did not get done in time, for want of the job's attention or of memory.
type harm struct {
	shed, memory              uint64 // the second are among the first
	late, rejected, wouldShed uint64
}

func (h harm) total() uint64 { return h.shed + h.late + h.rejected + h.wouldShed }

func (h *harm) add(more harm) {
	*h = harm{h.shed + more.shed, h.memory + more.memory, h.late + more.late, h.rejected + more.rejected, h.wouldShed + more.wouldShed}
}

// writeTo makes it an episode's effect, beside the records that wait now.
func (h harm) writeTo(e *episode, waiting uint64) {
	var parts []string
	for _, part := range []struct {
		records uint64
		fate    string
	}{{h.shed, "shed"}, {h.late, "late"}, {h.rejected, "rejected"}, {h.wouldShed, "would have been shed"}, {waiting, "waiting"}} {
		if part.records > 0 {
			parts = append(parts, count(part.records)+" "+part.fate)
		}
	}
	e.Records, e.Lost, e.effect = h.total()+waiting, h.shed, strings.Join(parts, ", ")
}
