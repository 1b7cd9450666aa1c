package skyline

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// Errors of [Merger.Retire].
var (
	ErrNoSite = errors.New("there is no such site; /v1/sites lists them")
	ErrLive   = errors.New("the site is live, and would return with its next message; stop it first")
)

// Expect names sites without which nothing is exact. Call it before the first message.
func (m *Merger) Expect(names ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.missing = slices.Compact(slices.Sorted(slices.Values(names)))
}

// Retire forgets a site that is not live. The skyline is exact without it once its points have expired.
func (m *Merger) Retire(now time.Duration, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch s := m.sites[name]; {
	case s == nil && !slices.Contains(m.missing, name):
		return ErrNoSite
	case s == nil:
		m.retiredUnheard = true
	case !s.finished() && !m.silent(now, s):
		return ErrLive
	case s.newest != steps.None:
		m.retiredUntil = max(m.retiredUntil, s.newest+m.spec.windowSteps())
	}
	delete(m.sites, name)
	m.membersChanged(name)
	return nil
}

func (m *Merger) membersChanged(name string) {
	m.missing = slices.DeleteFunc(m.missing, func(other string) bool { return other == name })
	m.amended, m.relist = true, true
}

// listCovered comes before a step is shown.
func (m *Merger) listCovered() {
	if m.relist {
		m.covered, m.relist = slices.AppendSeq([]string{}, maps.Keys(m.sites)), false
		slices.Sort(m.covered)
	}
}

// meet notes what a site's first deltas say of the time before the merger.
func (m *Merger) meet(now time.Duration, s *site, message *message) {
	if m.replays || s.restarted || s.newest != steps.None || message.LastSeq == 0 {
		return
	}
	if len(message.Deltas) == 0 || message.Deltas[0].Seq > 1 {
		m.hadForerunner = true
	} else if now-m.startedAt < m.spec.Window {
		s.youngUntil = message.Deltas[0].Step + m.spec.windowSteps()
	}
}

// doubtedUntil is the last step that a site may lack records for. Where a merger came before this one, a site
// that begins soon after may have been one of its sites, and have restarted in between.
func (m *Merger) doubtedUntil(s *site) int64 {
	if m.hadForerunner {
		return max(s.inexactUntil, s.youngUntil)
	}
	return s.inexactUntil
}

// SiteStatus is one site, as the merger sees it.
type SiteStatus struct {
	Site          string   `json:"site"`
	State         string   `json:"state"` // "live", "silent", "stopped", or "missing" if it is expected and has not spoken
	Protocol      Protocol `json:"protocol"`
	End           float64  `json:"end"`         // of its last step
	LagSeconds    float64  `json:"lag_seconds"` // behind the foremost site
	SilentSeconds float64  `json:"silent_seconds"`
	RecordsSent   uint64   `json:"records_sent"`
	BytesSent     uint64   `json:"bytes_sent"`
}

// Sites lists the sites by name, and then those that are missing.
func (m *Merger) Sites(now time.Duration) []SiteStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	newest := int64(steps.None)
	for _, s := range m.sites {
		newest = max(newest, s.through)
	}
	all := make([]SiteStatus, 0, len(m.sites))
	for _, name := range slices.Sorted(maps.Keys(m.sites)) {
		s := m.sites[name]
		status := SiteStatus{Site: name, State: "live", Protocol: s.protocol, SilentSeconds: (now - s.heardAt).Seconds(), RecordsSent: s.records, BytesSent: s.bytes}
		if s.through != steps.None {
			status.End, status.LagSeconds = m.spec.endSeconds(s.through), m.spec.endSeconds(newest)-m.spec.endSeconds(s.through)
		}
		if s.finished() {
			status.State = "stopped"
		} else if m.silent(now, s) {
			status.State = "silent"
		}
		all = append(all, status)
	}
	for _, name := range m.missing {
		all = append(all, SiteStatus{Site: name, State: "missing", SilentSeconds: (now - m.startedAt).Seconds()})
	}
	return all
}
