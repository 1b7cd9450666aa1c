package query

import (
	"cmp"
	"container/heap"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

type savedSelector struct {
	Scopes                 []savedScope
	Generator              []byte
	Bytes, Passed          int
	LostAny, LostUnweighed bool
	Place                  *savedPlace
}

type savedPlace struct {
	Ordinal           uint64
	NextEarly, Latest int64
}

type savedScope struct {
	Partition                string
	Groups                   []savedGroup
	Records                  []savedRecord
	Skyline                  *dominance.Saved
	Start, NextEnd, Position int64
	Tallies                  []savedTally
	Previous                 []string
}

type savedRecord struct {
	Pane    int64
	Data    []byte
	Weight  float64 // 0 in version 1
	Cluster uint32
}

type savedTally struct {
	Pane, Kept, Lost int64
	Unweighed        bool
}

func scopeLists(l *snapshot.Lists, scopes []savedScope) {
	for i := range scopes {
		scope := &scopes[i]
		snapshot.List(l, &scope.Groups)
		snapshot.List(l, &scope.Records)
		snapshot.List(l, &scope.Previous)
		scope.Skyline.Lists(l)
	}
}

// save copies what can change, and shares the rest.
func (r *selector) save() savedStage {
	saved := &savedSelector{
		Scopes: each(r.scopes, (*scope).save), Bytes: r.node.bytes, Passed: r.passed, LostAny: r.lostAny, LostUnweighed: r.lostUnweighed,
		Place: &savedPlace{r.ordinal, r.nextEarly, r.latest},
	}
	if r.random != nil {
		saved.Generator, _ = r.generator.MarshalBinary() // it never fails
	}
	return savedStage{Selector: saved}
}

func (s *scope) save() savedScope {
	saved := savedScope{
		Partition: s.key, Start: s.start, NextEnd: s.nextEnd, Position: s.position, Previous: s.previous,
		Groups:  each(s.groups, (*group).save),
		Records: each(s.records, func(k keptRecord) savedRecord { return savedRecord{k.pane, k.data, k.weight, k.cluster} }),
		Tallies: each(s.tallies, func(t tally) savedTally { return savedTally{t.pane, t.kept, t.lost, t.unweighed} }),
	}
	if s.skyline != nil {
		saved.Skyline = s.skyline.Save()
	}
	return saved
}

func (r *selector) restore(stage *savedStage) (commit func(), err error) {
	saved, state := stage.Selector, r.newSelection()
	if saved == nil || saved.Place == nil || state.partitions == nil && len(saved.Scopes) != 1 || state.random != nil && state.generator.UnmarshalBinary(saved.Generator) != nil {
		return nil, snapshot.ErrDamaged
	}
	state.scopes, state.passed, state.lostAny, state.lostUnweighed = nil, saved.Passed, saved.LostAny, saved.LostUnweighed
	state.ordinal, state.nextEarly, state.latest = saved.Place.Ordinal, saved.Place.NextEarly, saved.Place.Latest
	for i := range saved.Scopes {
		s, err := r.loadScope(&saved.Scopes[i])
		if err != nil {
			return nil, err
		}
		if state.scopes = append(state.scopes, s); state.partitions != nil {
			state.partitions[s.key] = s
		}
		for _, g := range s.groups {
			state.groups[g.key] = g
		}
	}
	if r.gap > 0 {
		heap.Init((*sessionHeap)(&state.scopes))
	}
	return func() {
		r.selection, r.node.bytes, r.openFrom, r.openTo = state, saved.Bytes, 0, 0
		r.countGroups()
		r.setDue()
	}, nil
}

func (r *selector) loadScope(saved *savedScope) (*scope, error) {
	s := &scope{
		key: expr.Rekey(saved.Partition), start: saved.Start, nextEnd: saved.NextEnd, queuedEnd: saved.NextEnd, position: saved.Position, previous: saved.Previous,
		records: each(saved.Records, func(k savedRecord) keptRecord { return keptRecord{k.Pane, k.Data, cmp.Or(k.Weight, 1), k.Cluster} }),
		tallies: each(saved.Tallies, func(t savedTally) tally { return tally{t.Pane, t.Kept, t.Lost, t.Unweighed} }),
	}
	for i := range saved.Groups {
		if !saved.Groups[i].fits(r.plan) {
			return nil, snapshot.ErrDamaged
		}
		s.groups = append(s.groups, saved.Groups[i].load(r.plan, r.onePane))
	}
	if saved.Skyline == nil {
		return s, nil
	}
	s.skyline = dominance.NewMaintainer(len(r.Skyline))
	return s, s.skyline.Load(saved.Skyline)
}

// each converts a list. An empty one gives nil.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = convert(list[i])
	}
	return converted
}
