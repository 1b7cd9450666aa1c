package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// Operator describes one operator of a query's graph.
type Operator struct {
	Number int       `json:"number"`
	What   string    `json:"what"`
	State  string    `json:"state"` // and what bounds it; empty if it has none
	Inputs []Reading `json:"inputs"`
	// SharedWith has the other queries that read its rows, or the one that it belongs to.
	SharedWith []string `json:"shared_with,omitempty"`
	*Figures
}

// Reading is an input of an operator, and the work that is done there, before the operator.
type Reading struct {
	From   string   `json:"from"`
	Fields []string `json:"fields"`
	Filter string   `json:"filter,omitempty"`
	Shared []string `json:"shared,omitempty"` // which of that work other operators need too
}

// Figures are those of a running operator, since the gateway started.
type Figures struct {
	RowsIn     uint64  `json:"rows_in"`
	RowsOut    uint64  `json:"rows_out"`
	CPUSeconds float64 `json:"cpu_seconds"`
	StateBytes int     `json:"state_bytes"`
}

// Explanation is a query's operators, each after its inputs.
type Explanation []Operator

// Explain describes a query as it would run. If one with that SQL does, it has its figures.
func (e *Engine) Explain(q *Query) (Explanation, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	words := strings.Fields(q.sql)
	for len(words) > 0 && (strings.EqualFold(words[0], "EXPLAIN") || strings.EqualFold(words[0], "ANALYZE")) {
		words = words[1:]
	}
	if i := slices.IndexFunc(e.jobs, func(j *job) bool { return slices.Equal(strings.Fields(j.sql), words) }); i >= 0 {
		return e.jobs[i].explain(true), nil
	}
	j, err := e.newJob("", q, nil, e.jobs)
	if err != nil {
		return nil, err
	}
	return j.explain(false), nil
}

// ExplainRunning is nil unless a query of that name runs.
func (e *Engine) ExplainRunning(name string) Explanation {
	e.mu.Lock()
	defer e.mu.Unlock()
	if j := e.find(name); j != nil {
		return j.explain(true)
	}
	return nil
}

func (j *job) explain(running bool) (all Explanation) {
	numbers := map[*node]int{}
	var visit func(n *node) int
	visit = func(n *node) int {
		if numbers[n] > 0 {
			return numbers[n]
		}
		var o Operator
		for _, p := range n.ports {
			reading := Reading{From: p.sourceName(), Fields: p.scan.fields(), Shared: p.sharedWork(j)}
			if p.from != nil {
				reading.From = fmt.Sprint("operator ", visit(p.from))
			}
			if p.scan.where != nil {
				reading.Filter = p.scan.where.String()
			}
			o.Inputs = append(o.Inputs, reading)
		}
		for _, reader := range append([]*port{{node: n}}, n.out.ports...) {
			if other := reader.node.job; other != j && !slices.Contains(o.SharedWith, other.name) {
				o.SharedWith = append(o.SharedWith, other.name)
			}
		}
		if o.What, o.State = n.design.describe(); running {
			o.Figures = &Figures{n.rowsIn, n.rowsOut, n.cost.Seconds(), n.bytes}
		}
		o.Number = len(all) + 1
		numbers[n], all = o.Number, append(all, o)
		return o.Number
	}
	visit(j.top)
	return all
}

// sharedWork names what other ports of the feed need too.
func (p *port) sharedWork(j *job) (shared []string) {
	others := slices.Clone(p.feed.ports)
	for _, n := range j.nodes {
		others = append(others, n.ports...)
	}
	for _, part := range []struct {
		name string
		of   func(*scan) []*syntax.Node
	}{
		{"the pass over each row", func(*scan) []*syntax.Node { return []*syntax.Node{{}} }},
		{"the filter", func(s *scan) []*syntax.Node { return conjuncts(s.where) }},
		{"the key", func(s *scan) []*syntax.Node { return s.key }},
	} {
		own := identity(part.of(p.scan)...)
		if own != "" && slices.ContainsFunc(others, func(o *port) bool { return o != p && o.feed == p.feed && identity(part.of(o.scan)...) == own }) {
			shared = append(shared, part.name)
		}
	}
	return shared
}

func (x Explanation) String() string {
	var text strings.Builder
	for _, o := range x {
		fmt.Fprintf(&text, "%d. %s\n", o.Number, o.What)
		for _, in := range o.Inputs {
			fmt.Fprintf(&text, "   reads %s", in.From)
			for _, part := range [][2]string{{", fields ", strings.Join(in.Fields, ", ")}, {", where ", in.Filter}, {"; shares ", strings.Join(in.Shared, ", ")}} {
				if part[1] != "" {
					text.WriteString(part[0] + part[1])
				}
			}
			text.WriteString("\n")
		}
		if o.State == "" {
			o.State = "none"
		}
		if fmt.Fprintf(&text, "   state: %s\n", o.State); len(o.SharedWith) > 0 {
			fmt.Fprintf(&text, "   shared with: %s\n", strings.Join(o.SharedWith, ", "))
		}
		if f := o.Figures; f != nil {
			fmt.Fprintf(&text, "   %d rows in, %d out, %v of CPU, %s of state\n",
				f.RowsIn, f.RowsOut, time.Duration(f.CPUSeconds*1e9).Round(time.Microsecond), humanize.IBytes(uint64(f.StateBytes)))
		}
	}
	return text.String()
}

func (q *plan) describe() (what, state string) {
	list := func(nodes []*syntax.Node) string { return strings.Join(each(nodes, (*syntax.Node).String), ", ") }
	switch {
	case q.emitsAtOnce():
		return "filter and select", ""
	case q.grouped:
		what, state = "aggregate "+strings.Join(each(q.aggregates, func(a aggregate) string { return a.text }), ", "), "partial aggregates for each group"
		if len(q.keys) > 0 {
			what = strings.TrimSpace(what) + " by " + list(q.keys)
		}
	case len(q.Skyline) > 0:
		what, state = "skyline", "the rows that may yet be in the skyline"
	default:
		what, state = "collect rows", "the rows"
	}
	for _, o := range q.overs {
		what += ", then " + o.text
	}
	switch w := q.Window; w.Kind {
	case syntax.Range:
		return what, fmt.Sprintf("%s, bounded by the window of %v", state, w.Range)
	case syntax.Session:
		return what, fmt.Sprintf("%s, until its session has been quiet for %v", state, w.Range)
	case syntax.Rows:
		return what, fmt.Sprintf("%s, bounded by the last %d rows of each partition, and by --max-groups", state, w.Rows)
	case syntax.Snapshot:
		return what, state + ", until " + w.To.Format(time.RFC3339)
	}
	return what, state + ", until the input ends; only --max-groups and --max-query-memory bound that"
}
