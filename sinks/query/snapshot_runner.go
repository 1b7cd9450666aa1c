package query

import (
	"errors"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

type savedRunner struct {
	Name, SQL                  string
	Scopes                     []savedScope
	Generator                  []byte
	OpenFrom, OpenTo, OpenPane int64
	Bytes, Passed              int
	LostAny, LostUnweighed     bool
}

type savedScope struct {
	Partition         string
	Groups            []savedGroup
	Records           []savedRecord
	Skyline           *dominance.Saved
	NextEnd, Position int64
	Tallies           []savedTally
	Previous          []string
}

type savedRecord struct {
	Pane int64
	Data []byte
}

type savedTally struct {
	Pane, Kept, Lost int64
	Unweighed        bool
}

// save copies what can change, and shares the rest.
func (r *runner) save() savedRunner {
	saved := savedRunner{
		Name: r.name, SQL: r.sql, OpenFrom: r.openFrom, OpenTo: r.openTo, OpenPane: r.openPane,
		Bytes: r.bytes, Passed: r.passed, LostAny: r.lostAny, LostUnweighed: r.lostUnweighed, Scopes: make([]savedScope, len(r.scopes)),
	}
	if r.random != nil {
		saved.Generator, _ = r.generator.MarshalBinary() // it never fails
	}
	partitionOf := make(map[*scope]string, len(r.partitions))
	for text, s := range r.partitions {
		partitionOf[s] = text
	}
	for i, s := range r.scopes {
		saved.Scopes[i] = s.save(partitionOf[s])
	}
	return saved
}

func (s *scope) save(partition string) savedScope {
	saved := savedScope{
		Partition: partition, NextEnd: s.nextEnd, Position: s.position, Previous: s.previous,
		Groups:  each(s.groups, (*group).save),
		Records: each(s.records, func(k keptRecord) savedRecord { return savedRecord{k.pane, k.data} }),
		Tallies: each(s.tallies, func(t tally) savedTally { return savedTally{t.pane, t.kept, t.lost, t.unweighed} }),
	}
	if s.skyline != nil {
		saved.Skyline = s.skyline.Save()
	}
	return saved
}

// load returns a runner that belongs to no engine yet.
func (saved *savedRunner) load(out Output) (*runner, error) {
	if out == nil {
		return nil, errors.New("it is in the snapshot, but has no output")
	}
	parsed, err := Parse(saved.SQL)
	if err != nil {
		return nil, err
	}
	r := newRunner(saved.Name, parsed.plan, out)
	r.openFrom, r.openTo, r.openPane = saved.OpenFrom, saved.OpenTo, saved.OpenPane
	r.bytes, r.passed, r.lostAny, r.scopes = saved.Bytes, saved.Passed, saved.LostAny, nil
	r.lostUnweighed = saved.LostUnweighed
	if r.partitions == nil && len(saved.Scopes) != 1 || r.partitions != nil && r.openFrom != r.openTo ||
		r.random != nil && r.generator.UnmarshalBinary(saved.Generator) != nil {
		return nil, snapshot.ErrDamaged
	}
	for i := range saved.Scopes {
		s, err := r.loadScope(&saved.Scopes[i])
		if err != nil {
			return nil, err
		}
		if r.scopes, r.groups = append(r.scopes, s), r.groups+len(s.groups); r.partitions != nil {
			r.partitions[expr.Rekey(saved.Scopes[i].Partition)] = s
		}
	}
	return r, nil
}

func (r *runner) loadScope(saved *savedScope) (*scope, error) {
	s := &scope{
		nextEnd: saved.NextEnd, position: saved.Position, previous: saved.Previous,
		records: each(saved.Records, func(k savedRecord) keptRecord { return keptRecord{k.Pane, k.Data} }),
		tallies: each(saved.Tallies, func(t savedTally) tally { return tally{t.Pane, t.Kept, t.Lost, t.Unweighed} }),
	}
	for i := range saved.Groups {
		if !saved.Groups[i].fits(r.plan) {
			return nil, snapshot.ErrDamaged
		}
		s.groups = append(s.groups, saved.Groups[i].load(r.plan))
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
