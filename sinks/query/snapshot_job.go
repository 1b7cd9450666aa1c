package query

import (
	"slices"

	"github.com/tidegate/tidegate/sinks/snapshot"
)

// savedQuery has the outermost SELECT in fields of its own, named as in savedSelector, since version 1 has no other stage.
type savedQuery struct {
	Name, SQL string
	Views     map[string]string
	Stages    []savedStage // the others

	Scopes                 []savedScope
	Generator              []byte
	Bytes, Passed          int
	LostAny, LostUnweighed bool
	Place                  *savedPlace
}

// savedStage has at most one of the two.
type savedStage struct {
	Selector *savedSelector
	Join     *savedJoin
	Finished bool
}

type savedJoin struct {
	Sides              [2]savedJoinSide
	Judged             int
	NextEnd, Watermark int64
	Thinnings          []thinning
}

type savedJoinSide struct {
	Rows  []savedJoinRow
	Ended bool
}

type savedJoinRow struct {
	Row   joinRow
	Key   string
	Keyed bool
}

func (j *job) save() savedQuery {
	stages := each(j.nodes, func(n *node) savedStage {
		saved := n.save()
		saved.Finished = n.finished
		return saved
	})
	top := stages[len(stages)-1].Selector
	return savedQuery{
		Name: j.name, SQL: j.sql, Views: j.views, Stages: stages[:len(stages)-1],
		Scopes: top.Scopes, Generator: top.Generator, Bytes: top.Bytes, Passed: top.Passed, LostAny: top.LostAny, LostUnweighed: top.LostUnweighed, Place: top.Place,
	}
}

// restore takes the engine's count of records, by which version 1 numbers the rows of a skyline.
func (j *job) restore(q *savedQuery, count uint64) (commit func(), err error) {
	if q.Place == nil {
		q.Place = &savedPlace{Ordinal: count, NextEarly: never, Latest: beforeAll}
	}
	stages := append(slices.Clip(q.Stages), savedStage{Selector: &savedSelector{q.Scopes, q.Generator, q.Bytes, q.Passed, q.LostAny, q.LostUnweighed, q.Place}})
	if len(stages) != len(j.nodes) {
		return nil, snapshot.Same("the number of its operators, which follows from the streams, tables and queries that it reads,", len(stages), len(j.nodes))
	}
	commits := make([]func(), len(stages))
	for i, n := range j.nodes {
		if commits[i], err = n.restore(&stages[i]); err != nil {
			return nil, err
		}
	}
	return func() {
		for i, n := range j.nodes {
			commits[i]()
			n.finished = stages[i].Finished
			for _, p := range n.ports {
				p.ended = p.ended || p.from != nil && p.from.finished
			}
			n.checkLimits()
		}
	}, nil
}

// save leaves a table out, which is read anew.
func (j *joiner) save() savedStage {
	saved := &savedJoin{Judged: j.judged, NextEnd: j.nextEnd, Watermark: j.watermark, Thinnings: slices.Clone(j.thinnings)}
	for i := 0; i < len(j.sides) && j.kind != tableJoin; i++ {
		saved.Sides[i] = savedJoinSide{Ended: j.sides[i].ended, Rows: each(j.sides[i].rows, func(row *joinRow) savedJoinRow {
			if row.bucket == nil {
				return savedJoinRow{Row: *row}
			}
			return savedJoinRow{*row, row.bucket.key, true}
		})}
	}
	return savedStage{Join: saved}
}

func (j *joiner) restore(stage *savedStage) (commit func(), err error) {
	saved := stage.Join
	if saved == nil || saved.Judged < 0 || saved.Judged > len(saved.Sides[leftSide].Rows) {
		return nil, snapshot.ErrDamaged
	}
	if j.kind == tableJoin {
		return func() {}, nil
	}
	state, bytes := joinState{judged: saved.Judged, nextEnd: saved.NextEnd, watermark: saved.Watermark, thinnings: saved.Thinnings}, 0
	for i, side := range saved.Sides {
		state.sides[i].ended = side.Ended
		for _, row := range side.Rows {
			grown, _ := state.sides[i].add(new(row.Row), row.Key, row.Keyed)
			bytes += grown
		}
	}
	return func() { j.joinState, j.node.bytes = state, bytes }, nil
}
