package query

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/ringbuf"
)

// SetTable gives the queries a table to join with, or new contents for one: records that each end in a newline. They must not change afterwards.
func (e *Engine) SetTable(name string, lines []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tables[name] = lines
	for _, n := range e.lookups(name) {
		n.operator.(*joiner).load(lines)
	}
	e.tidy()
}

// CheckTable fails if new contents lack a field that a query has found in the old.
func (e *Engine) CheckTable(name string, lines []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range e.lookups(name) {
		old := n.ports[1]
		trial := &port{node: n, scan: old.scan}
		trial.readTable(lines, func(*picked) {})
		if err := trial.feed.checkFields(slices.DeleteFunc(old.scan.fields(), func(path string) bool { return !old.feed.seen[path] })); err != nil {
			return fmt.Errorf("query %s: %w", n.job.name, err)
		}
	}
	return nil
}

func (e *Engine) lookups(table string) (nodes []*node) {
	for _, j := range e.jobs {
		for _, n := range j.nodes {
			if n.inputs[len(n.inputs)-1].table == table {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// readTable gives the port a feed of its own.
func (p *port) readTable(lines []byte, take func(*picked)) {
	p.feed, p.ended = &feed{Stream: Stream{TimeUnit: p.node.job.timeUnit}}, true
	p.feed.setPorts([]*port{p}, false)
	c := new(chunk)
	for run := (ringbuf.Run{Lines: lines, Count: bytes.Count(lines, []byte("\n"))}); run.Count > 0 && p.node.running(); {
		c.reset(p.feed)
		c.fill(&run, p.feed.chunkRows(fileChunkRows), fileChunkBytes)
		if p.feed.scanInOrder(c, everyPort); p.node.running() {
			take(&c.picks[0])
		}
	}
}
