package query

import (
	"slices"
	"time"
)

// graph is the nodes of queries that read one another. One goroutine at a time runs it.
type graph struct {
	nodes     []*node // each after its inputs
	stepped   []*node
	entrances []*port // that read a stream
	timed     bool
	// byRow says that the stepped nodes would see rows out of order if an entrance took several at once.
	byRow  bool
	target int64 // the watermark that the steps lead to

	metered bool
	current *node
	since   time.Duration
}

func (g *graph) add(j *job) {
	j.graph, g.timed, g.metered, g.nodes = g, j.timed, j.live, append(g.nodes, j.nodes...)
}

// connect follows the last add.
func (g *graph) connect() {
	readers := map[*node][]*port{}
	for _, n := range g.nodes {
		n.stepped = false
	}
	for _, n := range slices.Backward(g.nodes) {
		join, isJoin := n.design.(*joinPlan)
		n.stepped = n.stepped || isJoin && join.kind != tableJoin
		for _, p := range n.ports {
			if p.from != nil {
				readers[p.from], p.from.stepped = append(readers[p.from], p), p.from.stepped || n.stepped
			}
		}
	}
	for _, n := range g.nodes {
		slices.Reverse(readers[n])
		n.out.setPorts(readers[n], false)
		if n.readRows = n.out.chunkRows(liveChunkRows); n.stepped {
			g.stepped = append(g.stepped, n)
		}
		for _, p := range n.ports {
			if n.inputs[p.side].stream != "" && p.from == nil {
				g.byRow = g.byRow || slices.ContainsFunc(g.entrances, func(other *port) bool { return other.feed == p.feed })
				g.entrances = append(g.entrances, p)
			}
		}
	}
	g.byRow = g.byRow || len(g.stepped) > 1
}

// enter books the time so far to the node that was at work, and returns that.
func (g *graph) enter(n *node) (outer *node) {
	if !g.metered {
		return nil
	}
	now := time.Since(epoch)
	if outer = g.current; outer != nil {
		outer.cost += now - g.since
	}
	g.current, g.since = n, now
	return outer
}

// run takes rows, and then moves time on to watermark.
func (g *graph) run(spans []span, watermark int64) {
	for _, s := range spans {
		if !g.byRow {
			g.give(s)
			continue
		}
		for i := s.from; i < s.to; i++ {
			if g.timed {
				g.step(s.stamps[i].watermark, false)
			}
			g.give(span{s.chunk, i, i + 1})
		}
	}
	if g.timed {
		g.step(watermark, false)
	}
	for _, n := range g.nodes {
		if g.timed {
			g.advance(n, watermark)
		}
		n.flush()
	}
}

func (g *graph) give(s span) {
	for _, p := range g.entrances {
		if p.feed == s.feed {
			p.take(s.chunk, s.from, s.to)
		}
	}
}

// step takes the stepped nodes through each time at which one is due, so that no side of a join runs ahead of the other.
func (g *graph) step(watermark int64, closing bool) {
	for g.target = watermark; ; {
		due := int64(never)
		for _, n := range g.stepped {
			if n.running() {
				due = min(due, n.due(closing))
			}
		}
		if due > watermark || due == never {
			return
		}
		for _, n := range g.stepped {
			if !closing || n.due(closing) <= due {
				g.advance(n, due)
			}
		}
	}
}

// reach is the watermark that the graph is on its way to.
func (g *graph) reach() int64 {
	if g.target == never || len(g.stepped) == 0 {
		return beforeAll
	}
	return g.target
}

func (g *graph) advance(n *node, watermark int64) {
	if n.running() && watermark != beforeAll {
		outer := g.enter(n)
		n.advance(watermark)
		g.enter(outer)
	}
}

// endFeed follows the last row of a stream.
func (g *graph) endFeed(f *feed) {
	if !slices.ContainsFunc(g.entrances, func(p *port) bool { return p.feed != f && !p.ended && p.node.running() }) {
		g.close()
	}
	for _, p := range g.entrances {
		if p.feed == f {
			p.end()
		}
	}
}

// close emits all that the nodes hold.
func (g *graph) close() {
	for _, n := range g.nodes {
		n.job.closing = n.job.closing || !n.job.over()
	}
	g.step(never, true)
	for _, p := range g.entrances {
		p.end()
	}
}
