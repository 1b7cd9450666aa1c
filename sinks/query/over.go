package query

import (
	"cmp"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// over is one window function of a query.
type over struct {
	node      *syntax.Node
	text      string
	aggregate []aggregate // one, or none for a function of ranks and neighbours
}

// neighbourArguments has how many arguments each of those takes, at least and at most.
var neighbourArguments = map[string][2]int{"row_number": {}, "rank": {}, "dense_rank": {}, "lag": {1, 3}, "lead": {1, 3}}

func hasOver(n *syntax.Node) bool {
	return contains(n, func(n *syntax.Node) bool { return n.Over != nil })
}

func (q *plan) findOvers() (err error) {
	for _, root := range q.outputNodes()[1:] { // HAVING comes before them
		walk(root, func(n *syntax.Node) bool {
			if n.Over != nil && err == nil && !slices.ContainsFunc(q.overs, func(o over) bool { return o.text == n.String() }) {
				var found over
				found, err = q.parseOver(n)
				q.overs = append(q.overs, found)
			}
			return n.Over == nil && !isAggregate(n)
		})
	}
	if hasOver(q.Having) {
		return q.Errorf(q.Having.Pos, "HAVING comes before OVER; to filter by it, use QUALIFY")
	}
	return err
}

func (q *plan) parseOver(n *syntax.Node) (over, error) {
	o, call := over{node: n, text: n.String()}, n.Function()
	call.Name = cmp.Or(map[string]string{"first_value": "first", "last_value": "last"}[call.Name], call.Name)
	switch counts, known := neighbourArguments[call.Name]; {
	case isAggregate(call) && call.Name != "margin":
		a, err := q.parseAggregate(call)
		o.aggregate = []aggregate{a}
		return o, err
	case !known:
		return o, q.Errorf(n.Pos, "%.40q takes no OVER; row_number, rank, dense_rank, lag, lead, first_value, last_value and aggregates do", call.Name)
	case len(call.Args) < counts[0] || len(call.Args) > counts[1] || call.Distinct || call.Filtered:
		return o, q.Errorf(n.Pos, "write row_number(), rank() or dense_rank(); or lag(x) or lead(x), with an optional distance and default")
	}
	return o, nil
}

// windowing works out a window function over the rows of one result.
type windowing struct {
	*over
	aggregator
	arguments, partition, order []expr.Eval
	results                     []expr.Value // by the row's number

	entries    []windowEntry
	values     []expr.Value // for each entry, its keys of ORDER BY and its arguments
	partitions map[string]int32
	key        []byte
}

type windowEntry struct{ partition, place int32 }

func (r *rendering) newWindowing(o *over, c *expr.Compiler) *windowing {
	compile := func(n *syntax.Node) expr.Eval { return r.check(c.Compile(n)) }
	partition, order := o.node.Keys()
	w := &windowing{over: o, aggregator: newAggregator(o.aggregate), partition: each(partition, compile), order: each(order, compile), partitions: map[string]int32{}}
	if w.arguments = each(o.node.Function().Args, compile); o.aggregate != nil {
		w.arguments = each(argumentsOf(o.aggregate), func(v scanValue) expr.Eval { return r.check(v.compile(c)) })
	}
	return w
}

func (w *windowing) work(rows *window, r *rendering) {
	if len(rows.rows) == 0 {
		return
	}
	w.gather(rows)
	w.results, w.unweighed = sized(w.results, slices.Max(rows.rows)+1), r.unweighed
	for rest := w.entries; len(rest) > 0; {
		size := 1
		for size < len(rest) && rest[size].partition == rest[0].partition {
			size++
		}
		slices.SortFunc(rest[:size], func(a, b windowEntry) int {
			if order := w.compare(a, b); order != 0 {
				return order
			}
			return int(a.place - b.place)
		})
		if w.aggregate != nil {
			w.accumulate(rest[:size], rows)
		} else {
			w.look(rest[:size], rows)
		}
		rest = rest[size:]
	}
	clear(w.partitions)
	clear(w.values)
}

// gather reads each row once, and lists the rows by partition.
func (w *windowing) gather(rows *window) {
	w.values = w.values[:0]
	partitionOf, starts := make([]int32, len(rows.rows)), []int32{0}
	for place, i := range rows.rows {
		rows.load(i)
		w.key = w.key[:0]
		for _, eval := range w.partition {
			w.key = eval().AppendKey(w.key)
		}
		id, known := w.partitions[string(w.key)]
		if !known {
			id, starts = int32(len(w.partitions)), append(starts, 0)
			w.partitions[string(w.key)] = id
		}
		partitionOf[place] = id
		starts[id+1]++
		for _, evals := range [2][]expr.Eval{w.order, w.arguments} {
			for _, eval := range evals {
				w.values = append(w.values, eval())
			}
		}
	}
	for id := 1; id < len(starts); id++ {
		starts[id] += starts[id-1]
	}
	w.entries = sized(w.entries, len(rows.rows))
	for place, id := range partitionOf {
		w.entries[starts[id]] = windowEntry{id, int32(place)}
		starts[id]++
	}
}

func (w *windowing) valuesOf(e windowEntry) (order, arguments []expr.Value) {
	width := len(w.order) + len(w.arguments)
	values := w.values[int(e.place)*width:][:width]
	return values[:len(w.order)], values[len(w.order):]
}

func (w *windowing) compare(a, b windowEntry) int {
	left, _ := w.valuesOf(a)
	right, _ := w.valuesOf(b)
	for k := range left {
		if order := compareFor(&w.node.Over.Orders[k], left[k], right[k]); order != 0 {
			return order
		}
	}
	return 0
}

// look gives the rows of a partition their ranks, or their neighbours' values.
func (w *windowing) look(entries []windowEntry, rows *window) {
	var rank int64
	for k, e := range entries {
		result := &w.results[rows.rows[e.place]]
		switch name := w.node.Over.Call.Name; {
		case name == "lag" || name == "lead":
			*result = w.neighbour(entries, k, name == "lag")
			continue
		case name != "row_number" && k > 0 && w.compare(entries[k-1], e) == 0:
		case name == "dense_rank":
			rank++
		default:
			rank = int64(k + 1)
		}
		*result = expr.OfInt(rank)
	}
}

func (w *windowing) neighbour(entries []windowEntry, k int, before bool) expr.Value {
	_, own := w.valuesOf(entries[k])
	distance, known := 1.0, true
	if len(own) > 1 {
		distance, known = own[1].Number().Float()
	}
	if before {
		distance = -distance
	}
	switch other := float64(k) + distance; {
	case !known:
	case other >= 0 && other < float64(len(entries)):
		_, arguments := w.valuesOf(entries[int(other)])
		return arguments[0]
	case len(own) > 2:
		return own[2]
	}
	return expr.Value{}
}

// accumulate moves a frame over a partition. Each row is a pane, unless the frame keeps them all.
func (w *windowing) accumulate(entries []windowEntry, rows *window) {
	g, frame, added := w.newGroup(), w.node.Over.Frame, 0
	empty := []pane{{cells: make([]cell, 1)}}
	for k, e := range entries {
		first, end, before := 0, max(added, k+1), added
		if frame != nil {
			first, end = max(k+frame.From, 0), min(max(k+frame.To+1, 0), len(entries))
		}
		for frame == nil && end < len(entries) && w.compare(entries[end], e) == 0 {
			end++
		}
		for slides := frame != nil && frame.From != -syntax.Unbounded; added < end; added++ {
			from, pane := origin{weight: 1, ordinal: uint64(added)}, 0
			if rows.kept != nil {
				from.weight = rows.kept[rows.rows[entries[added].place]].weight
			}
			if slides {
				pane = added
			}
			_, arguments := w.valuesOf(entries[added])
			w.add(g, int64(pane), arguments, from)
		}
		if w.expireGroup(g, int64(first)); len(g.panes) == 0 {
			none := w.newGroup()
			none.panes = empty
			w.loadGroup(none)
		} else if added != before || first > 0 {
			w.loadGroup(g)
		}
		w.results[rows.rows[e.place]] = w.aggregator.results[0]
	}
}
