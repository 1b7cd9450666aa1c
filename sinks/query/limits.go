package query

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// strideBytes is how much a query may grow between checks of its memory.
const strideBytes = 16 << 10

// give hands the current record to runners.
func (e *Engine) give(runners []*runner) {
	for _, r := range runners {
		if r.finished {
			continue
		}
		if r.take(&e.in); r.bytes > r.allowedBytes || r.groups > e.options.MaxGroups {
			e.checkLimits(r)
		}
	}
}

func (e *Engine) checkLimits(r *runner) {
	r.allowedBytes = r.bytes + strideBytes
	switch {
	case max(r.groups, len(r.partitions)) > e.options.MaxGroups:
		r.failure = fmt.Errorf("the query has over %d groups or partitions; group by less, shorten its window, or raise --max-groups", e.options.MaxGroups)
	case r.bytes > e.options.MaxQueryBytes:
		r.failure = fmt.Errorf("the query's state is over --max-query-memory (%s); shorten its window, add LIMIT, or raise the limit",
			humanize.IBytes(uint64(e.options.MaxQueryBytes)))
	case !e.memory.Fit(e.allowedBytes()):
		r.failure = errors.New("the queries together have outgrown their share of --max-memory; raise it, or remove some")
	}
	if r.failure != nil {
		r.finished, r.allowedBytes = true, 0
	}
}

func (e *Engine) allowedBytes() int {
	bytes := e.stream.heldBytes + e.stream.steps.Bytes()
	for _, r := range e.runners {
		bytes += r.allowedBytes
	}
	return bytes
}
