package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

// The state of a gateway with no trouble is judged over so many seconds.
const recentSeconds = 10

func summaryOf(f stats.Finding) stats.Summary {
	s := stats.Summary{Tone: "warn", State: titles[f.Code], Detail: strings.TrimPrefix(f.Text, titles[f.Code])}
	if f.Severity == stats.SeverityError {
		s.Tone = "bad"
	}
	return s
}

// summary never calls a gateway well that has lost records in the last hour.
func (d *Doctor) summary(findings []stats.Finding) (s stats.Summary) {
	now := d.book.now
	i := slices.IndexFunc(findings, func(f stats.Finding) bool {
		return f.Ended == nil || f.Records > 0 && now.Sub(*f.Ended) < keptSeconds*time.Second
	})
	if s = d.health(); i < 0 {
		return s
	}
	switch worst := findings[i]; {
	case worst.Ended == nil:
		s = summaryOf(worst)
	case worst.Lost > 0:
		s = stats.Summary{Tone: "warn", State: "Records were lost", Detail: fmt.Sprintf(" until %s ago. %s", now.Sub(*worst.Ended).Round(time.Second), worst.Text)}
	default:
		s.Detail += fmt.Sprintf(" Until %s ago: %s", now.Sub(*worst.Ended).Round(time.Second), worst.Text)
	}
	var shed uint64
	for _, l := range d.lanes {
		shed += l.history.sum(func(s Second) uint32 { return s.Shed })
	}
	if shed > findings[i].Lost {
		s.Detail += fmt.Sprintf(" In all, %s shed in the last hour.", count(shed))
	}
	return s
}

func (d *Doctor) health() stats.Summary {
	var received, settled, pending uint64
	var seconds int
	var deadline float64
	for _, l := range d.lanes {
		recent := l.history[max(len(l.history)-recentSeconds, 0):]
		received, seconds = max(received, recent.sum(func(s Second) uint32 { return s.Received })), max(seconds, len(recent))
		settled += recent.sum(func(s Second) uint32 { return s.Processed + s.Shed })
		pending, deadline = max(pending, l.now.Pending), max(deadline, l.now.DeadlineSeconds)
	}
	well := ", and none is shed or takes over " + span(deadline) + "."
	switch {
	case pending > 0 && settled == 0:
		return stats.Summary{Tone: "idle", State: "Waiting for the job", Detail: ": " + counted(pending, "record") + " pending, and none confirmed lately."}
	case received >= 2*recentSeconds:
		return stats.Summary{Tone: "good", State: "Keeping up", Detail: ": " + rate(float64(received)/float64(seconds)) + " arrive" + well}
	case received > 0:
		return stats.Summary{Tone: "good", State: "Keeping up", Detail: ": " + counted(received, "record") + " just came" + well}
	case d.last.Received == 0:
		return stats.Summary{Tone: "idle", State: "Waiting", Detail: ": no record has come yet; POST one to /v1/ingest."}
	case pending > 0:
		return stats.Summary{Tone: "idle", State: "Draining", Detail: ": " + counted(pending, "record") + " pending, and none arriving."}
	}
	return stats.Summary{Tone: "idle", State: "Idle", Detail: ": " + count(d.last.Received) + " received so far."}
}
