package query

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// blockRows have their fields found together, and stay in the core's cache while each scan goes over them.
const blockRows = 64

// scanner is one core's compiled copy of a feed's scans.
type scanner struct {
	feed     *feed
	row      *expr.Row
	programs []*program // by port
	filters  map[string]*filter
	keys     map[string]*keyProgram
	parts    []*part
	err      error

	weights           *field.Set
	times             *field.TimeReader
	timeSlot, keySlot int
	unseen            map[string]int // slots, by path
	block             uint64
}

// part is some expressions, which several scans may share.
type part struct {
	mismatches expr.Mismatches
	found      []expr.Mismatch // in the last chunk
}

type filter struct {
	part
	holds    func() bool
	block    uint64
	verdicts [blockRows]verdict
}

type keyProgram struct {
	part
	evals  []expr.Eval
	column int
}

type program struct {
	part
	filter          *filter
	key, partition  *keyProgram
	values, carried []expr.Eval
	parts           []*part
}

func newScanner(f *feed) *scanner {
	s := &scanner{feed: f, row: expr.NewRow(f.TimeUnit), filters: map[string]*filter{}, keys: map[string]*keyProgram{}, unseen: map[string]int{}, weights: newWeights()}
	if s.row.MaxWork = f.maxWork; f.TimeField != "" && f.dated {
		s.times, _ = field.NewTimeReader(f.TimeUnit) // the engine has checked all three
		s.timeSlot, _ = s.row.Slot(f.TimeField)
		s.unseen[f.TimeField] = s.timeSlot
		if f.TimeBy != "" {
			s.keySlot, _ = s.row.Slot(f.TimeBy)
		}
	}
	for _, p := range f.ports {
		s.programs = append(s.programs, s.compile(p.scan))
	}
	return s
}

func (s *scanner) compile(from *scan) *program {
	p := &program{key: s.compileKey(from, from.key), partition: s.compileKey(from, from.partition)}
	if from.where != nil {
		id := identity(from.where)
		if s.filters[id] == nil {
			f := new(filter)
			holds, err := s.compiler(from, &f.part).Filter(from.where)
			f.holds, s.filters[id], s.err = holds, f, cmp.Or(s.err, err)
		}
		p.filter = s.filters[id]
		p.parts = append(p.parts, &p.filter.part)
	}
	c := s.compiler(from, &p.part)
	for _, value := range from.values {
		eval, err := value.compile(c)
		p.values, s.err = append(p.values, eval), cmp.Or(s.err, err)
	}
	for _, n := range from.carried {
		eval, err := c.Raw(n)
		p.carried, s.err = append(p.carried, eval), cmp.Or(s.err, err)
	}
	for _, key := range []*keyProgram{p.key, p.partition} {
		if key != nil && !slices.Contains(p.parts, &key.part) {
			p.parts = append(p.parts, &key.part)
		}
	}
	p.parts = append(p.parts, &p.part)
	for _, n := range from.watched {
		_, err := c.Compile(n)
		s.err = cmp.Or(s.err, err)
	}
	for i, paths := 0, from.fields(); i < len(paths) && !from.unchecked; i++ {
		s.unseen[paths[i]], _ = s.row.Slot(paths[i]) // compiling has checked it
	}
	return p
}

func (s *scanner) compiler(from *scan, p *part) *expr.Compiler {
	s.parts = append(s.parts, p)
	return recordCompiler(from.query, s.row, &p.mismatches)
}

func (s *scanner) compileKey(from *scan, nodes []*syntax.Node) *keyProgram {
	id := identity(nodes...)
	if len(nodes) == 0 || s.keys[id] != nil {
		return s.keys[id]
	}
	k := &keyProgram{column: len(s.keys)}
	c := s.compiler(from, &k.part)
	for _, n := range nodes {
		eval, err := c.Compile(n)
		k.evals, s.err = append(k.evals, eval), cmp.Or(s.err, err)
	}
	s.keys[id] = k
	return k
}

// scan runs the wanted ports' scans that have not yet gone over a chunk.
func (s *scanner) scan(c *chunk, wanted func(*port) bool) {
	began := s.now()
	fresh := len(c.records) == 0
	if fresh {
		c.split(s.weights)
	}
	ports := s.makeRoom(c, wanted)
	for from := 0; from < len(c.records) && (fresh || len(ports) > 0); from += blockRows {
		to := min(from+blockRows, len(c.records))
		s.row.LoadBlock(c.records[from:to])
		if s.block++; fresh && s.times != nil {
			s.readTimes(c, from, to)
		}
		for last, i := s.now(), 0; i < len(ports); i++ {
			p := ports[i]
			s.run(p, &c.picks[p.index], from, to)
			now := s.now()
			c.picks[p.index].cost += now - last
			c.spent, last = c.spent-(now-last), now
		}
	}
	s.report(c, ports)
	c.spent += s.now() - began
}

var (
	epoch   = time.Now()
	serials atomic.Uint64
)

func (s *scanner) now() time.Duration {
	if !s.feed.metered {
		return 0
	}
	return time.Since(epoch)
}

func (s *scanner) makeRoom(c *chunk, wanted func(*port) bool) (ports []*port) {
	rows := len(c.records)
	if len(c.picks) == 0 {
		c.serial = serials.Add(1)
		c.picks, c.keyColumns = sized(c.picks, len(s.programs)), sized(c.keyColumns, len(s.keys))
		for i := range c.picks {
			c.picks[i].chunk = nil
		}
		for i := range c.keyColumns {
			c.keyColumns[i].ids = c.keyColumns[i].ids[:0]
		}
	}
	column := func(k *keyProgram) *keyColumn {
		if k == nil {
			return nil
		}
		if len(c.keyColumns[k.column].ids) == 0 {
			c.keyColumns[k.column].reset(rows, len(k.evals))
		}
		return &c.keyColumns[k.column]
	}
	ports = c.ports[:0]
	for i, p := range s.feed.ports {
		if pick, program := &c.picks[i], s.programs[i]; pick.chunk == nil && wanted(p) {
			*pick = picked{
				chunk: c, verdicts: sized(pick.verdicts, rows), values: sized(pick.values, rows*len(program.values)), width: len(program.values),
				keys: column(program.key), partitions: column(program.partition), weight: 1 / p.share(),
				members: pick.members[:0], ends: pick.ends[:0],
			}
			ports = append(ports, p)
		}
	}
	c.ports = ports
	return ports
}

func (s *scanner) readTimes(c *chunk, from, to int) {
	if from == 0 && s.feed.TimeBy != "" {
		c.keys = sized(c.keys, len(c.records))
	}
	for i := from; i < to; i++ {
		s.row.Seek(i - from)
		micros, ok := s.times.Quick(s.row.Raw(s.timeSlot))
		if c.stamps[i].micros = micros; !ok {
			c.stamps[i].micros = unread
		}
		if s.feed.TimeBy != "" {
			c.keys[i] = s.row.Raw(s.keySlot)
		}
	}
}

func (s *scanner) run(at *port, out *picked, from, to int) {
	p, share, stopping := s.programs[at.index], 1/out.weight, &at.node.job.stopping
	carries := len(p.carried) > 0 || at.scan.whole != ""
	if p.filter != nil && p.filter.block != s.block {
		p.filter.block, p.filter.verdicts = s.block, [blockRows]verdict{}
	}
	for i := from; i < to; i++ {
		if out.exhausted || stopping.Load() {
			out.exhausted = true
			return
		}
		s.row.Seek(i - from)
		if p.partition != nil && out.partitions.ids[i] < 0 {
			out.partitions.work(i, p.partition.evals)
		}
		v := thinned
		if share == 1 || at.scan.joins || rand.Float64() < share {
			v = s.judge(p.filter, i-from)
		}
		if v == passed && p.key != nil {
			if out.keys.ids[i] < 0 {
				out.keys.work(i, p.key.evals)
			}
			if key := &out.keys.entries[out.keys.ids[i]]; at.scan.joins && key.hasNull {
				v = unkeyed
			} else if at.scan.joins && share < 1 && !survives(key.hash, share) {
				v = thinned
			}
		}
		switch v {
		case passed, unkeyed:
			for k, values := 0, out.valuesOf(i); k < len(values); k++ {
				values[k] = p.values[k]()
			}
			if carries {
				out.members = at.scan.appendMembers(out.members, out.records[i], p.carried)
			}
		case thinned:
			out.thinned++
		}
		if carries {
			out.ends = append(out.ends, int32(len(out.members)))
		}
		out.verdicts[i], out.exhausted = v, v == tooCostly || s.row.Exhausted()
	}
}

func (s *scanner) judge(f *filter, i int) verdict {
	switch {
	case f == nil:
		return passed
	case f.verdicts[i] != undecided:
	case f.holds():
		f.verdicts[i] = passed
	default:
		f.verdicts[i] = rejected
	}
	if s.row.Exhausted() {
		f.verdicts[i] = tooCostly
	}
	return f.verdicts[i]
}

// report leaves with the chunk what the scanner has found out, for it to count once the chunk is used.
func (s *scanner) report(c *chunk, ports []*port) {
	for _, p := range s.parts {
		p.found = p.mismatches.Drain()
	}
	for _, at := range ports {
		for _, p := range s.programs[at.index].parts {
			c.picks[at.index].mismatches = append(c.picks[at.index].mismatches, p.found...)
		}
	}
	if c.learns = c.learns || s.row.Learns; len(s.unseen) == 0 {
		return
	}
	for path, slot := range s.unseen {
		if s.row.Seen(slot) {
			c.seen = append(c.seen, path)
			delete(s.unseen, path)
		}
	}
}
