package query

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const maxStages = 100

// catalog says what the names in FROM stand for.
type catalog struct {
	live    bool
	streams []Stream
	tables  []string
	views   map[string]string
}

// blueprint is a query's graph before it has any state.
type blueprint struct {
	top     *plan
	stages  []*stage // each after its inputs
	sources []string
	views   map[string]string // those that it reads
	choices []choice
}

// stage is one operator of a blueprint.
type stage struct {
	design design
	inputs []input
	view   string // the query whose rows these are, if it is another
}

// design is what an operator does.
type design interface {
	start(n *node) operator
	usesTime() bool
	// describe names the operator, its state, and what bounds that.
	describe() (what, state string)
}

type input struct {
	*relation
	scan *scan
}

// relation is a source of rows: a stream, a table or a stage.
type relation struct {
	stream, table string
	stage         *stage
	columns       []string // nil unless they are known
	times         []timeColumn
}

// timeColumn is a column whose value lies from least to most microseconds after its row's time.
type timeColumn struct {
	name        string
	least, most int64
}

// choice is a field that any of several inputs may have.
type choice struct {
	path  string
	scans []*scan
}

type planner struct {
	blueprint
	catalog *catalog // nil for a draft
	planned map[string]*relation
}

// common is a query that WITH names, and those that were named before it.
type common struct {
	syntax.Common
	outer    *common
	relation *relation
}

func planQuery(sql string, names *catalog) (*blueprint, error) {
	if len(sql) > MaxTextBytes {
		return nil, ErrTooLong
	}
	parsed, err := syntax.Parse(sql)
	if err != nil {
		return nil, err
	}
	p := &planner{catalog: names, planned: map[string]*relation{}}
	top, err := p.planSelect(parsed, nil)
	if err != nil {
		return nil, err
	}
	p.top = top.stage.design.(*plan)
	return &p.blueprint, nil
}

func (p *planner) add(s *syntax.Select, d design, inputs ...input) (*stage, error) {
	if len(p.stages) == maxStages {
		return nil, s.Errorf(s.Pos, "the query has over %d joins and subqueries; simplify it", maxStages)
	}
	for _, in := range inputs {
		if err := in.scan.check(); err != nil {
			return nil, err
		}
	}
	added := &stage{design: d, inputs: inputs}
	p.stages = append(p.stages, added)
	return added, nil
}

func (p *planner) planSelect(s *syntax.Select, outer *common) (*relation, error) {
	for _, named := range s.With {
		outer = &common{Common: named, outer: outer}
	}
	q := &plan{Select: s}
	sides, err := p.sidesOf(s, outer)
	if err != nil {
		return nil, err
	}
	sides.nameItems(q)
	if err := q.resolveNames(); err != nil {
		return nil, err
	}
	q.nameColumns()
	from, err := p.combine(q, sides)
	if err != nil {
		return nil, err
	}
	q.readsWindows = slices.ContainsFunc(from.times, func(column timeColumn) bool { return column.name == windowEnd })
	for _, step := range []func() error{q.findAggregates, q.findOvers, q.checkClauses} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if p.catalog != nil && p.catalog.live && q.Window.Kind == syntax.NoWindow && !q.emitsAtOnce() && q.Until == nil {
		return nil, errors.New("this query has a result only when the stream ends; give it a window, as in FROM events [RANGE 1m]")
	}
	reading := q.scan()
	reading.unchecked = q.flattened
	added, err := p.add(s, q, input{from, reading})
	if err == nil {
		_, err = newRendering(q, "", 0, nil)
	}
	return &relation{stage: added, columns: q.columnNames(), times: q.timeColumns(from)}, err
}

// relationOf looks a name up: in WITH, among the tables if one may stand there, among the streams, and among the other queries.
func (p *planner) relationOf(s *syntax.Select, source *syntax.Source, joined bool, outer *common) (r *relation, err error) {
	if source.Query != nil {
		return p.planInner(source.Query, outer)
	}
	for named := outer; named != nil; named = named.outer {
		if named.Name == source.Name && named.relation == nil {
			named.relation, err = p.planInner(named.Query, named.outer)
		}
		if named.Name == source.Name {
			return named.relation, err
		}
	}
	if !slices.Contains(p.sources, source.Name) {
		p.sources = append(p.sources, source.Name)
	}
	c, mayBeTable := p.catalog, joined && source.Window.Kind == syntax.NoWindow
	if mayBeTable && (c == nil || slices.Contains(c.tables, source.Name)) {
		return &relation{table: source.Name}, nil
	} else if c == nil {
		return &relation{stream: source.Name}, nil
	}
	var known []string
	for _, stream := range c.streams {
		if known = append(known, stream.Name); stream.Name == source.Name {
			return &relation{stream: stream.Name, times: []timeColumn{{name: stream.TimeField}}}, nil
		}
	}
	if sql, found := c.views[source.Name]; found {
		return p.planView(source.Name, sql)
	}
	if slices.Contains(c.tables, source.Name) {
		return nil, s.Errorf(source.Pos, "%.40q is a table, which stands after JOIN and has no window", source.Name)
	}
	remedy := "write FROM " + strings.Join(known, ", or FROM ")
	if others := slices.Concat(c.tables, slices.Sorted(maps.Keys(c.views))); len(others) > 0 {
		remedy += "; the tables and queries are " + strings.Join(others[:min(len(others), 20)], ", ")
	}
	return nil, s.Errorf(source.Pos, "there is no stream %.40q; %s", source.Name, remedy)
}

func (p *planner) planInner(s *syntax.Select, outer *common) (*relation, error) {
	if s.EmitEvery > 0 {
		return nil, s.Errorf(s.Pos, "early results of a subquery would be counted twice; put EMIT EVERY on the outermost query")
	}
	return p.planSelect(s, outer)
}

func (p *planner) planView(name, sql string) (*relation, error) {
	if r, begun := p.planned[name]; begun && r == nil {
		return nil, errors.New("the query " + name + " would read its own rows")
	} else if begun {
		return r, nil
	}
	p.planned[name] = nil
	parsed, err := syntax.Parse(sql)
	if err != nil {
		return nil, err
	}
	r, err := p.planSelect(parsed, nil)
	if err != nil {
		return nil, err
	}
	if p.views == nil {
		p.views = map[string]string{}
	}
	p.planned[name], p.views[name], r.stage.view = r, sql, name
	return r, nil
}

func (b *blueprint) usesTime() bool {
	return slices.ContainsFunc(b.stages, func(s *stage) bool { return s.design.usesTime() })
}

// dependsOnOrder reports whether the order of the records decides the rows.
func (b *blueprint) dependsOnOrder() bool {
	return b.usesTime() || slices.ContainsFunc(b.stages, func(s *stage) bool {
		q, selects := s.design.(*plan)
		return selects && (q.Window.Kind == syntax.Rows || q.has(earliest) || q.has(latest))
	})
}

// streams are those that it reads.
func (b *blueprint) streams() (names []string) {
	for _, s := range b.stages {
		for _, in := range s.inputs {
			if in.stream != "" && !slices.Contains(names, in.stream) {
				names = append(names, in.stream)
			}
		}
	}
	return names
}
