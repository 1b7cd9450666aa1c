package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// job is a query at work.
type job struct {
	*blueprint
	name, sql   string
	out         Output
	live, timed bool
	timeUnit    string
	scale       int
	budget      *budget

	nodes    []*node // its own, each after its inputs
	top      *node
	upstream []*job // whose nodes it reads
	graph    *graph

	// stopping is set by a failure, or at any time by the query's removal.
	stopping, removed atomic.Bool
	failure           error
	closing           bool

	mismatches    expr.Mismatches
	late          Stats
	thinned, lost uint64
	load

	unseen    error // a field, as of checkedAt records
	checkedAt uint64
	warned    bool
}

func (j *job) fail(err error) {
	if !j.stopping.Swap(true) {
		j.failure = err
	}
}

func (j *job) over() bool { return j.top.finished || j.stopping.Load() }

// newJob changes nothing in the engine. It reads the rows of those among others that it names, if they go by the same clock.
func (e *Engine) newJob(name string, q *Query, out Output, others []*job) (*job, error) {
	plan, err := planQuery(q.sql, e.catalog(q.views))
	if err != nil {
		return nil, err
	}
	j := &job{blueprint: plan, name: name, sql: q.sql, out: out, live: e.options.Live, timed: plan.usesTime(), scale: e.options.scale(), budget: &e.budget, load: load{share: 1}}
	j.timeUnit = e.source(plan.streams()[0]).TimeUnit
	if j.timed && !j.live && slices.ContainsFunc(plan.streams(), func(stream string) bool { return e.source(stream).TimeField == "" }) {
		return nil, errors.New("this query needs each record's time; name the field with --time")
	}
	j.top = e.nodeOf(j, plan.stages[len(plan.stages)-1], map[*stage]*node{}, others)
	j.chooseWhereToThin()
	return j, j.failure
}

func (e *Engine) nodeOf(j *job, s *stage, started map[*stage]*node, others []*job) *node {
	if started[s] != nil {
		return started[s]
	}
	for _, other := range others {
		if s.view != "" && strings.EqualFold(other.name, s.view) && other.sql == j.views[s.view] && other.timed == j.timed && !other.over() {
			started[s], j.upstream = other.top, append(j.upstream, other)
			return other.top
		}
	}
	n := &node{stage: s, job: j, timesAsSent: true, out: feed{Stream: Stream{TimeUnit: j.timeUnit}, maxWork: j.maxWork()}}
	for side, in := range s.inputs {
		p := &port{node: n, side: side, scan: in.scan}
		switch {
		case in.stage != nil:
			p.from = e.nodeOf(j, in.stage, started, others)
			p.feed, n.timesAsSent = &p.from.out, n.timesAsSent && p.from.timesAsSent && keepsTimes(p.from.design)
		case in.stream != "":
			p.feed = &e.source(in.stream).feed
		}
		n.ports = append(n.ports, p)
	}
	n.operator, started[s], j.nodes = s.design.start(n), n, append(j.nodes, n)
	if table := s.inputs[len(s.inputs)-1].table; table != "" {
		n.operator.(*joiner).load(e.tables[table])
	}
	return n
}

// keepsTimes is true of an operator that emits rows as they come.
func keepsTimes(d design) bool {
	switch d := d.(type) {
	case *plan:
		return d.emitsAtOnce()
	case *joinPlan:
		return d.kind == tableJoin
	}
	return true
}

func (j *job) maxWork() int { return j.scale * maxWork }

// scale multiplies the limits on one record. It is 0 if there are none.
func (o *Options) scale() int {
	if !o.Live {
		return 0
	}
	return max((o.MaxRecordBytes+1<<20-1)>>20, 1)
}

// chooseWhereToThin picks both sides of the first join of two streams, which thin by their key, or else the entrances.
func (j *job) chooseWhereToThin() {
	for _, n := range j.nodes {
		if join, isJoin := n.design.(*joinPlan); isJoin && join.kind != tableJoin {
			j.thinsByKey = len(join.keys) > 0
			n.ports[0].thins, n.ports[1].thins = j.thinsByKey, j.thinsByKey
			return
		}
	}
	j.nodes[0].ports[0].thins = true
}

// checkFields fails for a field that no record has had, and for one without an alias that several sides have.
func (j *job) checkFields() error {
	feeds := map[*scan]*feed{}
	for _, n := range j.nodes {
		for _, p := range n.ports {
			paths := slices.DeleteFunc(p.scan.fields(), func(path string) bool { return p.scan.unchecked || slices.Contains(p.scan.optional, path) })
			if j.timed && !j.live && p.feed.TimeField != "" {
				paths = append(paths, p.feed.TimeField)
			}
			if err := p.feed.checkFields(paths); err != nil && len(j.nodes) > 1 {
				return fmt.Errorf("in %s, %w", p.sourceName(), err)
			} else if err != nil {
				return err
			}
			feeds[p.scan] = p.feed
		}
	}
	for _, c := range j.choices {
		all := slices.DeleteFunc(each(c.scans, func(s *scan) *feed { return feeds[s] }), func(f *feed) bool { return f == nil || f.rows == 0 })
		switch having := slices.DeleteFunc(slices.Clone(all), func(f *feed) bool { return !f.seen[c.path] }); {
		case len(having) > 1:
			return fmt.Errorf("several sides of the join have the field %q, and the first was taken; write its side's alias before it", c.path)
		case len(having) == 0 && len(all) == len(c.scans):
			return all[0].checkFields([]string{c.path})
		}
	}
	return nil
}

func (p *port) sourceName() string {
	switch in := p.node.inputs[p.side]; {
	case in.stream != "":
		return "the stream " + in.stream
	case in.table != "":
		return "the table " + in.table
	case in.stage.view != "":
		return "the query " + in.stage.view
	}
	return "a subquery"
}
