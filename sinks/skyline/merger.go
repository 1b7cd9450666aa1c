package skyline

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/allowance"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

const (
	maxSites = 10_000
	// gathering is how long a new merger waits for running sites to find it, since it cannot know of them.
	gathering = 2 * heartbeatInterval
)

// Merger keeps the skyline of all sites together. It closes a step when every
// site has, or when that has been waited for long enough. Times are on any clock that does not go back.
type Merger struct {
	board
	patience  time.Duration
	readyAt   time.Duration
	memory    allowance.Allowance
	sites     map[string]*site
	deadlines []stepDeadline
	amended   bool // points have come for steps that are closed

	currentAt time.Duration // nothing is exact before it; see SetBehind
	ready     bool
	sharing   sharing

	startedAt              time.Duration
	missing                []string      // expected, and not yet heard of
	relist                 bool          // the sites have changed since they were last shown
	retiredUntil           int64         // the last step with points of a retired site
	stoppedAt              time.Duration // since when all sites have been stopped, or Forever
	firstStep              int64         // that was shown
	retiredUnheard         bool          // a site may have had points until then
	replays, hadForerunner bool
}

type stepDeadline struct {
	step int64
	at   time.Duration
}

// NewMerger returns a merger, started at now. patience is how long it waits for a site that lags or is silent.
func NewMerger(spec Spec, patience, now time.Duration) (*Merger, error) {
	if err := spec.validateForMerging(); err != nil {
		return nil, err
	}
	m := &Merger{patience: patience, readyAt: now + min(patience, gathering), sites: map[string]*site{}, startedAt: now, retiredUntil: steps.None, firstStep: steps.None, stoppedAt: dominance.Forever}
	// Sites apply the keys, and say which points to take out.
	m.init(spec, spec.newSet(func(p dominance.Point, label *dominance.Label) { label.Key = keyOf(p.ID) }))
	m.covered = []string{}
	m.currentAt = m.readyAt
	m.exact = false
	return m, nil
}

func keyOf(id uint64) string { return strconv.FormatUint(id, 36) }

// UseMemory bounds the merger's points. Those that do not fit are left out, and the skyline is then not exact.
func (m *Merger) UseMemory(memory sinks.Memory) { m.memory.Memory = memory }

// SetBehind says whether messages may be waiting that the merger has not had, as when it replays a stream.
// They may be of sites that it does not know, so nothing is exact until it has caught up and running sites have had time to speak.
func (m *Merger) SetBehind(now time.Duration, behind bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.replays = true; behind {
		m.currentAt, m.ready = dominance.Forever, false
	} else if m.currentAt == dominance.Forever {
		m.currentAt = now + min(m.patience, gathering)
	}
}

// Ready reports whether the merger has caught up, and shows what it has received.
func (m *Merger) Ready() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ready
}

// Exact is that part of [Merger.Current], without the cost of the records.
func (m *Merger) Exact() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.exact
}

// Receive takes a site's message, in any order and any number of times, and returns the reply. The next Tick shows its effect.
func (m *Merger) Receive(now time.Duration, text []byte) ([]byte, error) {
	message, err := decodeMessage(text, m.spec)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.sites[message.Site]
	switch {
	case s == nil && len(m.sites) >= maxSites:
		return nil, fmt.Errorf("there are %d sites, the most that a coordinator takes", maxSites)
	case s == nil:
		s = newSite(message.Run)
		m.sites[message.Site] = s
		m.membersChanged(message.Site)
	case s.run != message.Run:
		s.restart(message.Run, m.closed, m.spec.windowSteps())
	}

	m.meet(now, s, &message)
	// Without memory a delta's step still counts, or the window would never move on and free some.
	fits := m.memory.Fit(m.maintainer.Bytes() + m.aheadBytes + 3*len(text))
	for _, d := range message.Deltas {
		if !fits && len(d.Points) > 0 {
			d.Points, s.inexactUntil = nil, max(s.inexactUntil, d.Step+m.spec.windowSteps())
		}
		var isNew bool
		if m.spec.Key != "" {
			d, isNew = s.follow(d, m.spec.windowSteps())
		} else {
			isNew = s.note(d, m.spec.windowSteps())
		}
		if isNew {
			m.take(now, message.Run, d)
		}
		if isNew && message.Protocol == Shared && !m.spec.labelled() {
			m.sharing.sample(d)
		}
	}
	s.heardAt, s.protocol, s.bytes, s.gap = now, message.Protocol, s.bytes+uint64(len(text)), s.seq < message.LastSeq
	if message.Stopped {
		s.stopped, s.stoppedAtSeq, s.lastStepKnown = true, message.LastSeq, len(message.Deltas) > 0
	} else if message.LastSeq > s.stoppedAtSeq {
		s.stopped = false // it has resumed from a snapshot
	}
	if message.InexactUntil != nil {
		s.inexactUntil = max(s.inexactUntil, *message.InexactUntil)
	}
	return encode(m.replyTo(s)), nil
}

func (m *Merger) replyTo(s *site) reply {
	answer := reply{NeedSnapshot: s.gap}
	if until := m.doubtedUntil(s); until != steps.None && until >= m.closed {
		answer.InexactUntil = &until
	}
	if s.gap || s.seq == 0 { // it keeps no strong points
		s.shared = 0
	} else if s.protocol == Shared {
		answer.Strong = m.sharing.after(&s.shared)
	}
	return answer
}

// apply adds a point, or takes it out if it has no values.
func (m *Merger) apply(p dominance.Point) {
	if p.Values != nil {
		m.maintainer.Add(p)
	} else if keyed, ok := m.maintainer.(*dominance.Groups); ok {
		keyed.Withdraw(keyOf(p.ID))
	}
}

func (m *Merger) take(now time.Duration, run uint64, d delta) {
	changes := make([]wirePoint, 0, len(d.Removed)+len(d.Points))
	for _, id := range d.Removed {
		changes = append(changes, wirePoint{ID: id})
	}
	for _, p := range append(changes, d.Points...) {
		// Runs are random 64-bit numbers, so this keeps the points of different sites apart.
		point := dominance.Point{ID: run + p.ID, Until: p.Until, Values: p.Values, Record: p.Record}
		if d.Step > m.closed {
			m.hold(d.Step, point)
		} else {
			m.apply(point)
			m.amended = true
		}
	}
	if last := len(m.deadlines) - 1; d.Step > m.closed && (last < 0 || d.Step > m.deadlines[last].step) {
		m.deadlines = append(m.deadlines, stepDeadline{d.Step, now + m.patience})
	}
}

// Tick closes the steps that are due. Call it several times a second.
func (m *Merger) Tick(now time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now < m.readyAt {
		return
	}
	before := m.closed
	for last := m.due(now); m.closed < last; {
		step := m.nextStep(last)
		m.maintainer.Advance(step)
		m.release(step, m.apply)
		m.show(now, step)
	}
	if plain, ok := m.maintainer.(*dominance.Maintainer); ok && m.closed > before && len(m.sharing.samples) > 0 {
		m.sharing.choose(plain, m.closed, m.spec.windowSteps())
	}
	if m.closed != steps.None && (m.amended || m.exact != m.exactAt(now, m.closed)) {
		m.show(now, m.closed)
	}
	m.memory.Fit(m.maintainer.Bytes() + m.aheadBytes)
	m.ready = now >= m.currentAt
}

func (m *Merger) show(now time.Duration, step int64) {
	if m.firstStep == steps.None {
		m.firstStep = step
	}
	m.listCovered()
	m.publish(step, m.spec.endSeconds(step), m.exactAt(now, step), false, nil)
	m.amended = false
}

// due is the last step to close: the one that all active sites have reached, or one that has waited too long.
func (m *Merger) due(now time.Duration) int64 {
	reached, newest, allStopped := int64(dominance.Forever), int64(steps.None), true
	for _, s := range m.sites {
		allStopped = allStopped && s.finished()
		if newest = max(newest, s.through); !s.finished() && !m.silent(now, s) && (s.newest != steps.None || s.gap) {
			reached = min(reached, s.through)
		}
	}
	reached = min(reached, newest)
	if !allStopped || newest == steps.None || now < m.currentAt {
		m.stoppedAt = dominance.Forever
	} else { // no site moves the window on, yet their points expire
		m.stoppedAt = min(m.stoppedAt, now)
		reached = newest + min(int64((now-m.stoppedAt)/m.spec.step()), m.spec.windowSteps()+1)
	}
	for len(m.deadlines) > 0 && (m.deadlines[0].at <= now || m.deadlines[0].step <= reached) {
		reached, m.deadlines = max(reached, m.deadlines[0].step), m.deadlines[1:]
	}
	return reached
}

func (m *Merger) silent(now time.Duration, s *site) bool {
	return !s.finished() && now-s.heardAt > m.patience
}

func (m *Merger) exactAt(now time.Duration, step int64) bool {
	windowSteps := m.spec.windowSteps()
	for _, s := range m.sites {
		if !s.expired(step, windowSteps) && (m.silent(now, s) || !s.covers(step, windowSteps) || step <= m.doubtedUntil(s)) {
			return false
		}
	}
	return now >= m.currentAt && len(m.missing) == 0 && step > m.retiredUntil && (!m.retiredUnheard || step > m.firstStep+windowSteps && now-m.startedAt > m.spec.Window)
}

// Close ends the watches.
func (m *Merger) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endWatches()
	return nil
}
