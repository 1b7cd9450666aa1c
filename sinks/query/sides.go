package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const maxSides = 64

// side is a term of FROM.
type side struct {
	*syntax.Source
	*relation              // nil for unnest
	join      *syntax.Join // nil for the first
	alias     string

	// What its scan does, as far as that is known.
	conditions []*syntax.Node
	carried    []carried
	whole      bool
	scan       *scan
}

// carried is a field that goes on from its side, under a label.
type carried struct {
	path, label string
	optional    bool
}

// sides resolves the names of a SELECT. Joined rows are flat: each field that is read later has a short label of its own.
type sides struct {
	query *syntax.Select
	all   []*side
	// owners has, for each path that is written with an alias anywhere, those sides as bits.
	owners map[string]uint64
	labels map[reference]string
	err    error
}

// reference is a path in one of some sides, given as bits.
type reference struct {
	sides uint64
	path  string
}

func (p *planner) sidesOf(s *syntax.Select, outer *common) (*sides, error) {
	found := &sides{query: s, owners: map[string]uint64{}, labels: map[reference]string{}, all: []*side{{Source: &s.From}}}
	for i := range s.Joins {
		found.all = append(found.all, &side{Source: &s.Joins[i].Source, join: &s.Joins[i]})
	}
	for i, one := range found.all {
		var err error
		if one.alias = one.Alias; len(found.all) > 1 {
			one.alias = cmp.Or(one.Alias, one.Name)
		}
		switch {
		case i == maxSides-1:
			return nil, s.Errorf(one.Pos, "FROM has over %d terms; simplify it", maxSides-1)
		case one.alias != "" && found.named(one.alias) < i:
			return nil, s.Errorf(one.Pos, "two sides are called %.40q; give each an alias, as in FROM events a JOIN events b", one.alias)
		case one.Unnest == nil:
			one.relation, err = p.relationOf(s, one.Source, i > 0, outer)
		case i == 0 || one.Window.Kind != syntax.NoWindow:
			err = s.Errorf(one.Pos, "unnest follows a source and has no window, as in FROM events, unnest(tags) AS t(tag)")
		}
		if err != nil {
			return nil, err
		}
	}
	// After a lone stream's name, a dot leads to a nested field.
	if first := found.all[0]; first.stage != nil {
		first.alias = cmp.Or(first.alias, first.Name)
	}
	return found, nil
}

func (s *sides) named(alias string) int {
	return slices.IndexFunc(s.all, func(one *side) bool { return strings.EqualFold(one.alias, alias) })
}

// qualified splits a leading alias off a name. The side is -1 if there is none.
func (s *sides) qualified(name string) (side int, path string) {
	for i, one := range s.all {
		if size := len(one.alias); size > 0 && len(name) > size+1 && name[size] == '.' && strings.EqualFold(name[:size], one.alias) {
			return i, name[size+1:]
		}
	}
	return -1, name
}

// nameItems gives a column such as e.status the name status, and notes whose fields are whose.
func (s *sides) nameItems(q *plan) {
	roots := q.roots()
	for i := range q.Joins {
		roots = append(roots, &q.Joins[i].On)
	}
	for _, root := range roots {
		walk(*root, func(n *syntax.Node) bool {
			if side, path := s.qualified(n.Name); side >= 0 && n.Kind == syntax.Field {
				s.owners[strings.ToLower(path)] |= 1 << side
			}
			return true
		})
	}
	for i, item := range q.Items {
		if item.Alias != "" || item.Expr == nil || item.Expr.Kind != syntax.Field {
			continue
		}
		side, path := s.qualified(item.Expr.Name)
		if bare := (&syntax.Node{Kind: syntax.Field, Name: path, Pos: item.Pos}); side >= 0 && isWindowColumn(bare) && q.hasTimeWindow() {
			q.Items[i].Expr = bare
		} else if side >= 0 {
			q.Items[i].Alias = path
		}
	}
}

func hasColumn(columns []string, path string) bool {
	return slices.ContainsFunc(columns, func(column string) bool {
		return strings.EqualFold(column, path) || len(path) > len(column) && path[len(column)] == '.' && strings.EqualFold(column, path[:len(column)])
	})
}

// element is the name of an unnest's column.
func (one *side) element() string { return cmp.Or(one.Column, one.alias) }

// find says where a field is, among the first count sides.
func (s *sides) find(n *syntax.Node, count int) reference {
	if side, path := s.qualified(n.Name); side >= count {
		s.fail(n.Pos, "%s is joined only later; put its JOIN first", s.all[side].alias)
	} else if side >= 0 {
		if one := s.all[side]; one.Unnest != nil && !hasColumn([]string{one.element()}, path) {
			path = one.element() + "." + path
		}
		return reference{1 << side, path}
	}
	var sure, possible uint64
	for i, one := range s.all[:count] {
		switch {
		case one.Unnest != nil && hasColumn([]string{one.element()}, n.Name):
			return reference{1 << i, n.Name}
		case one.Unnest != nil, one.join != nil && hasColumn(one.join.Using, n.Name):
		case one.columns == nil:
			possible |= 1 << i
		case hasColumn(one.columns, n.Name):
			sure |= 1 << i
		}
	}
	if sure&(sure-1) != 0 && !isWindowColumn(n) {
		s.fail(n.Pos, "several sides have %s; write its side's alias before it", n.Name)
	}
	if owners := s.owners[strings.ToLower(n.Name)] & possible; owners != 0 {
		possible = owners
	}
	return reference{cmp.Or(sure, possible, 1), n.Name}
}

func (s *sides) fail(pos syntax.Pos, format string, args ...any) {
	s.err = cmp.Or(s.err, s.query.Errorf(pos, format, args...))
}

// readBy gives the sides that an expression reads, as bits.
func (s *sides) readBy(n *syntax.Node, count int) (read uint64) {
	walk(n, func(n *syntax.Node) bool {
		if n.Kind == syntax.Field {
			read |= s.find(n, count).sides
		}
		return true
	})
	return read
}

// local is an expression as its only side's own records spell it.
func (s *sides) local(n *syntax.Node, count int) *syntax.Node {
	return replaced(n, func(n *syntax.Node) *syntax.Node {
		if n.Kind != syntax.Field {
			return nil
		}
		return &syntax.Node{Kind: syntax.Field, Name: s.find(n, count).path, Pos: n.Pos}
	})
}

// flat is an expression over joined rows.
func (s *sides) flat(n *syntax.Node, count int) *syntax.Node {
	return replaced(n, func(n *syntax.Node) *syntax.Node {
		switch {
		case n.Kind == syntax.Operator && n.Name == fieldOrAlias:
			return s.flat(n.Args[1], count)
		case n.Kind != syntax.Field:
			return nil
		case n.Column != "":
			return n
		}
		at := s.find(n, count)
		found := &syntax.Node{Kind: syntax.Field, Name: at.path, Pos: n.Pos}
		for i, one := range s.all {
			if at.sides == 1<<i && !isWindowColumn(n) && one.alias != "" {
				found.Name = one.alias + "." + at.path
			}
			if at.sides == 1<<i && one.Unnest != nil {
				found.Column = fmt.Sprint("u", i, at.path[len(one.element()):])
				return found
			}
		}
		found.Column = s.carry(at, isWindowColumn(n))
		return found
	})
}

// carry has each side that may hold a field pass it on. Of equal labels in a row, the first counts.
func (s *sides) carry(at reference, optional bool) string {
	if s.labels[at] == "" {
		s.labels[at] = fmt.Sprint("c", len(s.labels))
		for i, one := range s.all {
			if at.sides&(1<<i) != 0 {
				one.carried = append(one.carried, carried{at.path, s.labels[at], optional || at.sides != 1<<i})
			}
		}
	}
	return s.labels[at]
}

// choices are the fields that no alias has placed. The sides have their scans by now.
func (s *sides) choices() (all []choice) {
	for at := range s.labels {
		one := choice{path: at.path}
		for i, side := range s.all {
			if at.sides&(1<<i) != 0 {
				one.scans = append(one.scans, side.scan)
			}
		}
		if len(one.scans) > 1 && !isWindowColumn(&syntax.Node{Kind: syntax.Field, Name: at.path}) {
			all = append(all, one)
		}
	}
	slices.SortFunc(all, func(a, b choice) int { return strings.Compare(a.path, b.path) })
	return all
}

// replaced is n with each node exchanged for which exchange gives one.
func replaced(n *syntax.Node, exchange func(*syntax.Node) *syntax.Node) *syntax.Node {
	if n == nil {
		return nil
	}
	if other := exchange(n); other != nil {
		return other
	}
	fresh := *n
	fresh.Args = each(n.Args, func(arg *syntax.Node) *syntax.Node { return replaced(arg, exchange) })
	return &fresh
}
