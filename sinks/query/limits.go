package query

import (
	"errors"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/tidegate/tidegate/sinks/internal/allowance"
)

// strideBytes is how much an operator may grow between checks of its memory.
const strideBytes = 16 << 10

// budget is the limits of each query, and the memory of all.
type budget struct {
	maxGroups, maxQueryBytes int

	mu     sync.Mutex
	memory allowance.Allowance
	bytes  int
}

func (b *budget) grow(bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	fits := b.memory.Fit(b.bytes + bytes)
	if fits {
		b.bytes += bytes
	}
	return fits
}

// settle sets the memory of all, while no operator is at work.
func (b *budget) settle(bytes int) {
	b.bytes = bytes
	b.memory.Fit(bytes)
}

// checkLimits follows any growth of the node's state.
func (n *node) checkLimits() {
	if n.bytes > n.allowedBytes || n.groups > n.job.budget.maxGroups {
		n.claim()
	}
}

func (n *node) claim() {
	b := n.job.budget
	switch _, bytes := n.job.usage(); {
	case n.groups > b.maxGroups:
		n.job.fail(fmt.Errorf("the query has over %d groups or partitions; group by less, shorten its window, or raise --max-groups", b.maxGroups))
	case bytes > b.maxQueryBytes:
		n.job.fail(fmt.Errorf("the query's state is over --max-query-memory (%s); shorten its window, add LIMIT, or raise the limit", humanize.IBytes(uint64(b.maxQueryBytes))))
	case !b.grow(n.bytes + strideBytes - n.allowedBytes):
		n.job.fail(errors.New("the queries together have outgrown their share of --max-memory; raise it, or remove some"))
	default:
		n.allowedBytes = n.bytes + strideBytes
	}
}

func (j *job) usage() (groups, bytes int) {
	for _, n := range j.nodes {
		groups, bytes = groups+n.groups, bytes+n.bytes
	}
	return groups, bytes
}
