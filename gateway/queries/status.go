package queries

import (
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query"
)

// State says whether a query can give more rows.
type State string

// The states of a query.
const (
	Running  State = "running"
	Finished State = "finished" // it ran to its end
	Stopped  State = "stopped"  // it was cut short, for a reason that is given
)

// Status is a reading of one query.
type Status struct {
	Name      string `json:"name"`
	SQL       string `json:"sql"`
	State     State  `json:"state"`
	Reason    string `json:"reason,omitempty"`
	Rows      uint64 `json:"rows"` // since it began
	KeptRows  int    `json:"kept_rows"`
	KeptBytes int    `json:"kept_bytes"`
	query.Status
	Sinks []SinkStatus `json:"sinks,omitempty"`
}

// SinkStatus accounts for each row of a query, as one of its sinks has fared.
type SinkStatus struct {
	Sent    uint64 `json:"sent"`
	Refused uint64 `json:"refused"` // the sink said that it would never take them
	Missed  uint64 `json:"missed"`  // no longer kept when their turn came
	Pending uint64 `json:"pending"`
}

// Stats sums up the queries that are listed now. Only the engine's counts include deleted ones.
type Stats struct {
	query.Stats
	Running    int        `json:"running"`
	Finished   int        `json:"finished"`
	Stopped    int        `json:"stopped"`
	Rows       uint64     `json:"rows"`
	KeptBytes  int        `json:"kept_bytes"`
	StateBytes int        `json:"state_bytes"`
	Thinned    uint64     `json:"thinned"`
	Sinks      SinkStatus `json:"sinks"`
}

// Status reads one query, and reports whether there is one of that name.
func (r *Registry) Status(name string) (Status, bool) {
	if e := r.find(name); e != nil {
		return r.status(e), true
	}
	return Status{}, false
}

// List reads all queries, in the order of their names.
func (r *Registry) List() []Status {
	list := []Status{}
	for _, e := range r.all() {
		list = append(list, r.status(e))
	}
	slices.SortFunc(list, func(a, b Status) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func (r *Registry) status(e *entry) Status {
	s := Status{Name: e.name, SQL: e.sql, Status: e.stream.engine.Status(e.name)}
	for _, sink := range e.results.subscribers() {
		s.Sinks = append(s.Sinks, sink.settled())
	}
	e.results.describe(&s) // after the sinks, so that none is ahead of the rows
	for i, sink := range s.Sinks {
		s.Sinks[i].Pending = s.Rows - sink.Cursor()
	}
	return s
}

// Cursor is the number of rows that are settled.
func (s SinkStatus) Cursor() uint64 { return s.Sent + s.Refused + s.Missed }

func (s *SinkStatus) add(more SinkStatus) {
	*s = SinkStatus{s.Sent + more.Sent, s.Refused + more.Refused, s.Missed + more.Missed, s.Pending + more.Pending}
}

// Stats sums up all queries.
func (r *Registry) Stats() Stats {
	var stats Stats
	for _, s := range r.streams {
		left := s.engine.Stats()
		stats.Undated, stats.Skewed, stats.Expired = stats.Undated+left.Undated, stats.Skewed+left.Skewed, stats.Expired+left.Expired
		stats.Tardy += left.Tardy
	}
	for _, s := range r.List() {
		switch s.State {
		case Running:
			stats.Running++
		case Finished:
			stats.Finished++
		case Stopped:
			stats.Stopped++
		}
		stats.Rows += s.Rows
		stats.Thinned += s.Thinned
		stats.KeptBytes += s.KeptBytes
		stats.StateBytes += s.StateBytes
		for _, sink := range s.Sinks {
			stats.Sinks.add(sink)
		}
	}
	return stats
}
