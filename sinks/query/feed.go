package query

import (
	"slices"
	"sync"

	"github.com/tidegate/tidegate/sinks/field"
)

const (
	sampleBytes = 16 << 10
	// A chunk has at most this many values, so that wide queries, or many, take no more memory.
	chunkValues, leastChunkRows = 32 << 10, 4
)

// feed is the rows of a stream, a table or an operator, and the ports that read them.
type feed struct {
	Stream       // only TimeUnit, unless it is one
	dated   bool // its records' times are wanted
	metered bool // its scans are timed
	maxWork int
	ports   []*port

	mu   sync.Mutex
	idle []*scanner
	// own belongs to whoever consumes the chunks. Once it has learnt how to read dates, it scans them all.
	own    *scanner
	learnt bool

	rows    uint64
	seen    map[string]bool
	samples [][]byte
	sampled int // bytes
}

// setPorts keeps the compiled scans unless something has changed.
func (f *feed) setPorts(ports []*port, dated bool) {
	if slices.Equal(ports, f.ports) && dated == f.dated {
		return
	}
	f.ports, f.dated, f.idle, f.own, f.learnt, f.samples, f.sampled = ports, dated, nil, nil, false, nil, 0
	for i, p := range ports {
		p.index = i
	}
}

func (f *feed) chunkRows(most int) int {
	width := 1
	for _, p := range f.ports {
		width += len(p.scan.values) + len(p.scan.key)
	}
	return min(max(chunkValues/width, leastChunkRows), most)
}

// scan may run beside other calls of itself, and of accept.
func (f *feed) scan(c *chunk, wanted func(*port) bool) {
	var s *scanner
	f.mu.Lock()
	if last := len(f.idle) - 1; last >= 0 {
		s, f.idle = f.idle[last], f.idle[:last]
	}
	f.mu.Unlock()
	if s == nil {
		s = newScanner(f)
	}
	s.scan(c, wanted)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.idle = append(f.idle, s)
}

func (f *feed) scanInOrder(c *chunk, wanted func(*port) bool) {
	if f.own == nil {
		f.own = newScanner(f)
	}
	f.own.scan(c, wanted)
	f.noteSeen(c)
}

// accept follows scan, for each chunk in order.
func (f *feed) accept(c *chunk, wanted func(*port) bool) {
	f.noteSeen(c)
	if f.learnt = f.learnt || c.learns; f.learnt {
		c.forget()
		f.scanInOrder(c, wanted)
	}
}

func (f *feed) noteSeen(c *chunk) {
	for _, path := range c.seen {
		if f.seen == nil {
			f.seen = map[string]bool{}
		}
		f.seen[path] = true
	}
	for i := 0; i < len(c.records) && f.sampled < sampleBytes; i++ {
		f.samples, f.sampled = append(f.samples, slices.Clone(c.records[i])), f.sampled+len(c.records[i])
	}
	f.rows += uint64(len(c.records))
}

// checkFields fails if no record has had one of the paths, and lists the fields that the first records have.
func (f *feed) checkFields(paths []string) error {
	missing := field.NewSet()
	for _, text := range paths {
		if path, err := field.Parse(text); err == nil && !f.seen[text] {
			missing.Add(path)
		}
	}
	for _, sample := range f.samples {
		missing.Find(sample)
	}
	return missing.Check()
}

func everyPort(*port) bool { return true }
