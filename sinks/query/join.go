package query

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

type joinKind uint8

const (
	wholeJoin    joinKind = iota // of inputs that have an end
	tableJoin                    // the same, with a right side that has ended before the left begins
	intervalJoin                 // of rows that are close in time
	windowJoin                   // of the rows of two windows, at their end
)

const leftSide, rightSide = 0, 1

// joinPlan pairs the rows of two sides by a key.
type joinPlan struct {
	query    *syntax.Select
	kind     joinKind
	left     bool           // it keeps left rows that have no match
	keys     []*syntax.Node // as the right side has them
	residual *syntax.Node   // what else a match needs, in a LEFT JOIN

	table           string
	lowest, highest int64    // the right row's time less the left's
	slide           int64    // of the windows
	spans           [2]int64 // likewise
}

func (j *joinPlan) usesTime() bool { return j.kind == intervalJoin || j.kind == windowJoin }

func (j *joinPlan) describe() (what, state string) {
	if what = "join"; j.left {
		what = "left join"
	}
	if len(j.keys) > 0 {
		what += " by " + strings.Join(each(j.keys, (*syntax.Node).String), ", ")
	}
	if j.residual != nil {
		what += " where " + j.residual.String()
	}
	micros := func(count int64) time.Duration { return time.Duration(count) * time.Microsecond }
	switch j.kind {
	case tableJoin:
		return what, "an index of the table " + j.table + ", bounded by its size"
	case intervalJoin:
		return what, fmt.Sprintf("the rows of both sides, until the watermark is past the interval from %v to %v", micros(j.lowest), micros(j.highest))
	case windowJoin:
		return what, fmt.Sprintf("the rows of both sides, bounded by their windows of %v and %v", micros(j.spans[leftSide]), micros(j.spans[rightSide]))
	}
	return what, "the rows of each side until the other has ended, bounded by the input"
}

// compileResidual gives nil if there is none. mismatches may be nil.
func (j *joinPlan) compileResidual(timeUnit string, maxWork int, mismatches *expr.Mismatches) (func(row []byte) (holds, exhausted bool), error) {
	if j.residual == nil {
		return nil, nil
	}
	row := expr.NewRow(timeUnit)
	row.MaxWork = maxWork
	holds, err := recordCompiler(j.query, row, cmp.Or(mismatches, new(expr.Mismatches))).Filter(j.residual)
	return func(record []byte) (bool, bool) {
		row.Load(record)
		return holds(), row.Exhausted()
	}, err
}

func (j *joinPlan) start(n *node) operator {
	o := &joiner{joinPlan: j, node: n, joinState: newJoinState()}
	o.holds, _ = j.compileResidual(n.job.timeUnit, n.job.maxWork(), &n.job.mismatches) // the planner has checked it
	if j.kind == intervalJoin && n.job.live {
		o.grace = max(j.highest-j.lowest, 0)
	}
	return o
}

// joiner is a join at work. Each row is matched with those that the other side holds, and is then held itself.
type joiner struct {
	*joinPlan
	node *node
	joinState
	holds func(row []byte) (holds, exhausted bool)
	// grace is how much longer rows are held, so that late ones still find them.
	grace    int64
	arriving joinRow
	// known has, for the keys of each side's last chunk, the other side's buckets that have been found.
	known       [2][]*bucket
	knownChunks [2]uint64
	pairs       int // that the current row or window has tried
}

type joinState struct {
	sides [2]joinSide
	// judged is how many of the left rows have had their last chance of a match.
	judged    int
	nextEnd   int64 // of a window
	watermark int64
	// thinnings are the heaviest key weights that the right side has had up to some times, the earliest and heaviest first.
	thinnings []thinning
}

func newJoinState() joinState { return joinState{nextEnd: never, watermark: beforeAll} }

// thinning is stored in snapshots by its field names.
type thinning struct {
	Until  int64
	Weight float64
}

// load takes a table's rows in place of those before.
func (j *joiner) load(lines []byte) {
	j.drop(rightSide, never)
	j.sides[rightSide].ended = true
	j.node.ports[rightSide].readTable(lines, func(in *picked) {
		for i, v := range in.verdicts {
			if v == passed {
				j.hold(rightSide, j.read(rightSide, in, i), in.keys.textOf(in.keys.idOf(i)), true)
			}
		}
	})
}

// read is valid until the next call.
func (j *joiner) read(side int, in *picked, i int) *joinRow {
	row, at := &j.arriving, &in.stamps[i]
	*row = joinRow{
		Micros: at.micros, Weight: at.weight, KeyWeight: 1, Cluster: at.cluster,
		Members: in.membersOf(i, j.node.ports[side].scan),
	}
	switch {
	case j.kind != tableJoin && in.keys != nil && in.verdicts[i] == passed:
		row.Hash, row.KeyWeight = in.keys.entries[in.keys.ids[i]].hash, in.weight
		row.Cluster = cmp.Or(row.Cluster, row.Hash)
	case side == rightSide && j.kind == tableJoin:
		row.Micros, row.Weight = 0, 1
	case in.verdicts[i] == passed:
		row.Weight *= in.weight
	}
	return row
}

func (j *joiner) take(side int, in *picked, from, to int) {
	for i := from; i < to && j.node.running(); i++ {
		at, v := &in.stamps[i], in.verdicts[i]
		if j.node.job.timed && at.watermark > j.watermark {
			j.advance(at.watermark)
		}
		if v == thinned && side == rightSide {
			j.noteThinning(at.micros, in.weight)
		}
		if at.micros < j.watermark && j.usesTime() {
			if j.node.countLate(at); j.isTooLate(side, at.micros, j.watermark) {
				continue
			}
		}
		if v != passed && (v != unkeyed || side == rightSide || !j.left) {
			continue
		}
		key := in.keys.textOf(in.keys.idOf(i))
		if j.kind == windowJoin {
			j.nextEnd = min(j.nextEnd, floorTo(max(at.micros, j.watermark), j.slide)+j.slide)
			j.hold(side, j.read(side, in, i), key, v == passed)
			continue
		}
		var partners []*joinRow
		if v == passed {
			partners = j.partners(side, at.micros, j.opposite(side, in, i))
		}
		next := j.watermark // when another row can come
		if i+1 < to {
			next = max(next, in.stamps[i+1].watermark)
		}
		isJudged := side == leftSide && j.left
		if isJudged { // it stays until then
			next = j.watermark
		}
		wanted := v == passed && !j.sides[1-side].ended && at.micros >= j.oldestWanted(side, next)
		if len(partners) == 0 && !wanted && !isJudged {
			continue
		}
		row := j.read(side, in, i)
		j.pairs = 0
		j.match(side, row, partners)
		settled := v == unkeyed || j.sides[1-side].ended || j.kind == intervalJoin && row.Micros+j.highest < j.watermark
		if side == leftSide && settled {
			j.judge(row, row.Micros, j.firstChance(row))
		}
		if wanted {
			j.hold(side, row, key, true)
		}
	}
}

func (j *joiner) firstChance(row *joinRow) int64 {
	if j.kind == intervalJoin {
		return row.Micros + j.lowest
	}
	return beforeAll
}

// opposite is the other side's bucket for the key of a row, or nil.
func (j *joiner) opposite(side int, in *picked, i int) *bucket {
	if j.knownChunks[side] != in.serial {
		j.known[side], j.knownChunks[side] = sized(j.known[side], in.keys.count()), in.serial
		clear(j.known[side])
	}
	id := in.keys.idOf(i)
	known := &j.known[side][id]
	if *known == nil || len((*known).rows) == 0 {
		*known = j.sides[1-side].byKey[in.keys.textOf(id)]
	}
	return *known
}

// partners are those of a bucket that are close enough in time.
func (j *joiner) partners(side int, micros int64, others *bucket) []*joinRow {
	switch {
	case j.kind != intervalJoin:
		return others.between(beforeAll, never)
	case side == leftSide:
		return others.between(micros+j.lowest, micros+j.highest)
	}
	return others.between(micros-j.highest, micros-j.lowest)
}

func (j *joiner) match(side int, row *joinRow, others []*joinRow) {
	n := j.node
	if j.pairs += len(others); j.pairs > maxPairs && n.job.live {
		n.job.fail(errPairs)
	}
	for i := 0; i < len(others) && n.running(); i++ {
		left, right := row, others[i]
		if side == rightSide {
			left, right = right, left
		}
		if left.Judged && !left.Matched && j.left { // it has been given out as having no match
			n.job.late.Tardy++
			continue
		}
		start := len(n.lines)
		if n.lines = append(joined(append(append(n.lines, '{'), left.Members...), right.Members), '}'); j.holds != nil {
			holds, exhausted := j.holds(n.lines[start:])
			if exhausted {
				n.job.fail(errWork)
			}
			if !holds {
				n.lines = n.lines[:start]
				continue
			}
		}
		at := stamp{micros: row.Micros, watermark: j.watermark, weight: left.Weight * right.Weight * max(left.KeyWeight, right.KeyWeight), cluster: left.Cluster}
		switch j.kind {
		case intervalJoin:
			at.micros = max(left.Micros, right.Micros)
		case windowJoin:
			at.micros, at.watermark = j.nextEnd-1, j.nextEnd-1
		}
		left.Matched = true
		n.emit(at, false)
	}
}

// judge follows a left row's last chance of a match. If the right side has been thinned since its first, the row counts only if its key was always kept.
func (j *joiner) judge(row *joinRow, micros, firstChance int64) {
	keyWeight := row.KeyWeight
	for _, t := range j.thinnings {
		if t.Until >= firstChance && row.Hash != 0 {
			keyWeight = max(keyWeight, t.Weight)
			break
		}
	}
	if row.Judged = true; j.left && !row.Matched && survives(row.Hash, 1/keyWeight) {
		j.node.lines = append(append(append(j.node.lines, '{'), row.Members...), '}')
		j.node.emit(stamp{micros: micros, watermark: max(micros, j.watermark), weight: row.Weight * keyWeight, cluster: row.Cluster}, false)
	}
}

func (j *joiner) noteThinning(micros int64, weight float64) {
	for last := len(j.thinnings) - 1; last >= 0 && j.thinnings[last].Weight <= weight; last-- {
		micros, j.thinnings = max(micros, j.thinnings[last].Until), j.thinnings[:last]
	}
	j.thinnings = append(j.thinnings, thinning{micros, weight})
}

func (j *joiner) hold(side int, row *joinRow, key string, keyed bool) {
	held := *row
	held.Members = bytes.Clone(row.Members)
	bytes, place := j.sides[side].add(&held, key, keyed)
	if side == leftSide && place < j.judged {
		j.judged++
	}
	j.node.bytes += bytes
	j.node.checkLimits()
}

// drop forgets a side's rows before a time.
func (j *joiner) drop(side int, before int64) {
	bytes, rows := j.sides[side].dropBefore(before)
	if j.node.bytes -= bytes; side == leftSide {
		j.judged = max(j.judged-rows, 0)
	}
}

func (j *joiner) end(side int) {
	j.sides[side].ended = true
	switch {
	case j.kind == wholeJoin:
		for i := 0; i < len(j.sides[leftSide].rows) && side == rightSide; i++ {
			j.judge(j.sides[leftSide].rows[i], j.watermark, beforeAll)
		}
		j.drop(1-side, never)
	case j.sides[1-side].ended || j.kind == tableJoin:
		for due := j.due(true); due != never && j.node.running(); due = j.due(true) {
			j.advance(due)
		}
	}
}

func (*joiner) lose(loss, int64) {}
