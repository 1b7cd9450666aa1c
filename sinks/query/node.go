package query

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	outputBlockBytes = 32 << 10
	// What one record of up to 1 MiB may cost a live query: steps of text functions, pairs that a join tries, and the size of a row.
	maxWork, maxPairs, maxRowBytes = 50_000_000, 5_000_000, 4 << 20
)

var (
	errWork     = errors.New("one record took too many steps of text functions and patterns; simplify the patterns, or match less text with left()")
	errPairs    = fmt.Errorf("a join had over %s pairs for one record or window; join on a key that fewer records share, or shorten the window", humanize.Comma(maxPairs))
	errRowBytes = errors.New("a row came to over 4 MiB and 4 times --max-record; select fewer columns, or cut long ones with left()")
)

// operator is the part of a node that has state.
type operator interface {
	// take gets the rows from from up to to. It first advances to each one's watermark.
	take(side int, in *picked, from, to int)
	// advance emits what is due by watermark.
	advance(watermark int64)
	// due is the next watermark that may bring a row about. At the close, that leaves out rows which would come for ever.
	due(closing bool) int64
	// end follows the last row of a side.
	end(side int)
	// hasPassed reports whether a late row misses some of its windows, and whether all.
	hasPassed(micros, watermark int64) (some, all bool)
	// lose notes records that were shed before the query saw them.
	lose(lost loss, watermark int64)

	save() savedStage
	// restore changes nothing until commit is called.
	restore(saved *savedStage) (commit func(), err error)
}

// node is a stage at work.
type node struct {
	*stage
	operator
	job   *job
	ports []*port
	// timesAsSent says that its rows have the times of the stream's records, so that the engine can count the late ones.
	timesAsSent bool
	// stepped nodes are joins of two streams, and what leads to them. They get rows strictly in the order of time.
	stepped  bool
	finished bool

	bytes, groups int
	allowedBytes  int // checked up to here

	out      feed
	rows     chunk // for the readers, until flush
	ends     []int // of those rows in lines
	lines    []byte
	written  int   // rows in lines
	starts   []int // of windows, among those rows
	readRows int   // the most that readers take at once

	rowsIn, rowsOut uint64
	cost            time.Duration
}

// port is an input of a node.
type port struct {
	node  *node
	side  int
	scan  *scan
	feed  *feed
	from  *node // nil for a stream or a table
	index int   // among the feed's
	thins bool  // it is where the query sheds
	ended bool
}

func (p *port) share() float64 {
	if p.thins {
		return p.node.job.share
	}
	return 1
}

func (n *node) running() bool { return !n.finished && !n.job.stopping.Load() }

// take passes rows to the operator.
func (p *port) take(c *chunk, from, to int) {
	n, in := p.node, &c.picks[p.index]
	if !n.running() {
		return
	}
	if !in.booked {
		in.booked, n.cost, n.job.thinned = true, n.cost+in.cost, n.job.thinned+uint64(in.thinned)
		n.job.mismatches.Merge(in.mismatches)
		if in.exhausted {
			n.job.fail(errWork)
			return
		}
	}
	n.rowsIn += uint64(to - from)
	outer := n.job.graph.enter(n)
	n.take(p.side, in, from, to)
	n.job.graph.enter(outer)
}

func (p *port) end() {
	if n := p.node; !p.ended && n.running() {
		p.ended = true
		if n.end(p.side); n.ports[0].ended && n.ports[len(n.ports)-1].ended {
			n.finish()
		}
	}
}

// finish follows the node's last row.
func (n *node) finish() {
	if n.finished {
		return
	}
	n.flush()
	n.finished = true
	for _, reader := range n.out.ports {
		reader.end()
	}
}

// emit follows a row that has been appended to lines, without its newline. Readers get it unless it is an early result.
func (n *node) emit(at stamp, early bool) {
	if n.lines, n.written = append(n.lines, '\n'), n.written+1; len(n.out.ports) > 0 {
		if early {
			at.weight = 0
		}
		n.ends, n.rows.stamps = append(n.ends, len(n.lines)), append(n.rows.stamps, at)
	}
	if len(n.lines) >= outputBlockBytes || len(n.ends) > 0 && (n.feedsStepped() || len(n.ends) >= n.readRows) {
		n.flush()
	}
}

func (n *node) beginWindow() {
	if last := len(n.starts) - 1; last < 0 || n.starts[last] < n.written {
		n.starts = append(n.starts, n.written)
	}
}

func (n *node) feedsStepped() bool {
	for _, reader := range n.out.ports {
		if reader.node.stepped {
			return true
		}
	}
	return false
}

// flush passes the rows so far on.
func (n *node) flush() {
	if n.written == 0 {
		return
	}
	if n == n.job.top && !n.job.stopping.Load() {
		if out, tellsApart := n.job.out.(WindowOutput); tellsApart {
			out.Windows(n.starts)
		}
		n.job.out.Rows(n.lines, n.written)
	}
	n.starts = n.starts[:0]
	c, start, kept := &n.rows, 0, 0
	for i, end := range n.ends {
		if c.stamps[i].weight > 0 {
			c.records, c.stamps[kept], kept = append(c.records, n.lines[start:end-1]), c.stamps[i], kept+1
		}
		start = end
	}
	if c.stamps = c.stamps[:kept]; kept > 0 {
		outer := n.job.graph.enter(n.out.ports[0].node)
		n.out.scanInOrder(c, everyPort)
		n.job.graph.enter(outer)
		for _, reader := range n.out.ports {
			reader.take(c, 0, kept)
		}
	}
	c.reset(&n.out)
	if n.rowsOut, n.lines, n.ends, n.written = n.rowsOut+uint64(n.written), n.lines[:0], n.ends[:0], 0; cap(n.lines) > 4*outputBlockBytes {
		n.lines = nil
	}
}

// fits reports whether a row that is being written may grow further. If not, it stops the query.
func (n *node) fits(row []byte) bool {
	if len(row) <= n.job.scale*maxRowBytes+outputBlockBytes || !n.job.live {
		return true
	}
	n.job.fail(errRowBytes)
	return false
}

// reads reports whether a stream's records lead to the node.
func (n *node) reads(s *source) bool {
	return slices.ContainsFunc(n.ports, func(p *port) bool { return p.feed == &s.feed || p.from != nil && p.from.reads(s) })
}

// countLate is for a row that is behind its watermark.
func (n *node) countLate(at *stamp) {
	if !n.timesAsSent {
		n.job.late.add(n.hasPassed(at.micros, at.watermark))
	}
}

// joined appends more members to an object that has been begun, or to none.
func joined[Text string | []byte](dst []byte, members Text) []byte {
	if len(dst) > 0 && dst[len(dst)-1] != '{' && len(members) > 0 {
		dst = append(dst, ',')
	}
	return append(dst, members...)
}
