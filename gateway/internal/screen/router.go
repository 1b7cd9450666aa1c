package screen

import (
	"bytes"
	"fmt"
	"math"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/query"
)

// Router applies the conditions of all of a stream's lanes, in one pass over each record. It is not safe for concurrent use.
type Router struct {
	filters *query.Filters
	routes  []*Route
}

// Route is one lane's condition.
type Route struct {
	*Router
	index   int
	pieces  []Piece
	records int // that it has judged

	// The piece that is being gathered.
	holds        bool
	start, first int // its offset and its first record, in the run
}

// NewRouter returns one with no route. timeUnit is that of the stream.
func NewRouter(timeUnit string) *Router { return &Router{filters: query.NewFilters(timeUnit)} }

// Add compiles an SQL condition.
func (r *Router) Add(condition string) (*Route, error) {
	if err := r.filters.Add(condition); err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	route := &Route{Router: r, index: len(r.routes)}
	r.routes = append(r.routes, route)
	return route, nil
}

// Judge cuts a run into pieces for each route.
func (r *Router) Judge(run *ringbuf.Run) {
	if len(r.routes) == 0 {
		return
	}
	for _, route := range r.routes {
		route.pieces, route.start, route.first, route.records = route.pieces[:0], 0, 0, route.records+run.Count
	}
	for offset, record := 0, 0; offset < len(run.Lines); record++ {
		end := offset + bytes.IndexByte(run.Lines[offset:], '\n')
		for i, holds := range r.filters.Judge(run.Lines[offset:end]) {
			if route := r.routes[i]; holds != route.holds {
				route.endPiece(run, offset, record)
				route.holds = holds
			}
		}
		offset = end + 1
	}
	for _, route := range r.routes {
		route.endPiece(run, len(run.Lines), run.Count)
	}
}

func (r *Route) endPiece(run *ringbuf.Run, offset, record int) {
	if record > r.first {
		r.pieces = append(r.pieces, Piece{Filtered: !r.holds, Run: *run})
		piece := &r.pieces[len(r.pieces)-1]
		piece.Lines, piece.Count, piece.Seq = run.Lines[r.start:offset], record-r.first, run.Seq+uint64(r.first)
	}
	r.start, r.first = offset, record
}

// Pieces are those of the run that was last judged. The caller may change them.
func (r *Route) Pieces() []Piece { return r.pieces }

// Unmatched is as [Screen.Unmatched].
func (r *Route) Unmatched() error {
	if r.records < enoughRecords {
		return nil
	}
	r.records = math.MinInt
	return r.filters.CheckFields(r.index)
}
