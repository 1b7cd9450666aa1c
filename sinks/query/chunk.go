package query

import (
	"bytes"
	"hash/crc32"
	"math/bits"
	"slices"
	"time"
	"unsafe"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// chunk is some rows of one feed, and what its scans have made of them.
type chunk struct {
	feed   *feed
	serial uint64        // differs for each set of keys
	runs   []ringbuf.Run // of a stream, until they are split into rows
	size   int           // the rows in those

	records [][]byte
	stamps  []stamp
	keys    []field.Value // of --time-by

	picks      []picked // by port
	ports      []*port  // that were scanned last
	keyColumns []keyColumn
	seen       []string // fields that its scanner has met for the first time
	learns     bool     // see [expr.Row.Learns]
	spent      time.Duration

	memory    []byte          // of the records, if it has its own
	done      chan struct{}   // likewise: it has been scanned
	dateOrder field.DateOrder // likewise, if it is known
}

// stamp is what a row carries beside its JSON.
type stamp struct {
	micros    int64
	watermark int64 // windows that end by then have been emitted
	weight    float64
	cluster   uint32 // equal for the rows of one join key, which are kept or thinned together; 0 for none
}

// unread stands for a time that has yet to be read in order, or that cannot be.
const unread = beforeAll

// span is some rows of a chunk.
type span struct {
	*chunk
	from, to int
}

func (c *chunk) reset(f *feed) {
	c.feed, c.runs, c.size, c.records, c.stamps, c.memory = f, c.runs[:0], 0, c.records[:0], c.stamps[:0], c.memory[:0]
	c.forget()
}

// forget drops what the scans have made.
func (c *chunk) forget() {
	c.picks, c.keyColumns, c.seen, c.learns, c.spent = c.picks[:0], c.keyColumns[:0], c.seen[:0], false, 0
}

func (c *chunk) scanned(p *port) bool { return len(c.picks) > 0 && c.picks[p.index].chunk != nil }

func (c *chunk) add(record []byte, at stamp) {
	c.records, c.stamps = append(c.records, record), append(c.stamps, at)
}

// fill takes records off a run, up to a size of the chunk in rows and about one in bytes. It reports whether that is reached.
func (c *chunk) fill(run *ringbuf.Run, maxRows, maxBytes int) (full bool) {
	for _, held := range c.runs {
		maxBytes -= len(held.Lines)
	}
	rows := min(run.Count, maxRows-c.size)
	if len(run.Lines) > maxBytes {
		rows = min(rows, bytes.Count(run.Lines[:min(maxBytes, len(run.Lines)-1)], []byte("\n"))+1)
	}
	head, rest := run.Cut(rows)
	c.runs, c.size, *run = append(c.runs, head), c.size+rows, rest
	return c.size == maxRows || len(head.Lines) >= maxBytes
}

var weightKey = []byte(`_weight"`)

// split turns the runs into rows. A record's weight is not among the fields of the scans: most streams
// have none, and a field that is missing makes each look-up read to the record's end.
func (c *chunk) split(weights *field.Set) {
	for i := range c.runs {
		run := &c.runs[i]
		weighted := bytes.Contains(run.Lines, weightKey)
		for rest := run.Lines; len(rest) > 0; {
			end := bytes.IndexByte(rest, '\n')
			at := stamp{micros: run.Arrival.Microseconds(), weight: 1}
			if weighted {
				at.weight = weightOf(rest[:end], weights)
			}
			c.add(rest[:end:end], at)
			rest = rest[end+1:]
		}
	}
}

func newWeights() *field.Set {
	path, _ := field.Parse("_weight")
	return field.NewSet(path)
}

func weightOf(record []byte, weights *field.Set) float64 {
	if weight, ok := weights.Find(record)[0].Number(); ok && weight > 0 {
		return weight
	}
	return 1
}

type verdict uint8

const (
	undecided verdict = iota
	rejected
	passed
	unkeyed // it passed, but its join key has a NULL
	thinned
	tooCostly
)

// picked is what one scan has made of a chunk.
type picked struct {
	*chunk
	verdicts         []verdict
	values           []expr.Value // width for each row; valid if it passed
	width            int
	keys, partitions *keyColumn // nil without such expressions
	weight           float64    // of the rows that thinning has left
	members          []byte     // that go on into joined rows
	ends             []int32    // of each row's, unless none go on

	mismatches []expr.Mismatch
	cost       time.Duration
	thinned    int
	exhausted  bool
	booked     bool
}

func (p *picked) valuesOf(i int) []expr.Value { return p.values[i*p.width : (i+1)*p.width] }

func (p *picked) membersOf(i int, from *scan) []byte {
	switch {
	case from.all:
		return p.records[i][1 : len(p.records[i])-1]
	case len(p.ends) == 0:
		return nil
	case i == 0:
		return p.members[:p.ends[0]]
	}
	return p.members[p.ends[i-1]:p.ends[i]]
}

// keyColumn numbers the distinct keys of a chunk, so that each is looked up once.
type keyColumn struct {
	ids     []int32 // by row; -1 until it is worked out
	entries []keyEntry
	table   []int32 // by hash: an entry's number plus 1
	text    []byte
	values  []expr.Value
	width   int
}

type keyEntry struct {
	end     int32 // in text
	hash    uint32
	hasNull bool
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// hashOf is the same in every run, and never 0.
func hashOf(key []byte) uint32 {
	h := uint64(crc32.Update(0, castagnoli, key)+1) * 0x9e3779b97f4a7c15
	return uint32((h^h>>29)*0xbf58476d1ce4e5b9>>32) | 1
}

// survives reports whether a key is among a share of all keys.
func survives(hash uint32, share float64) bool { return float64(hash) < share*(1<<32) }

func (k *keyColumn) reset(rows, width int) {
	k.ids, k.table = sized(k.ids, rows), sized(k.table, 1<<bits.Len(uint(2*rows-1)))
	k.entries, k.text, k.values, k.width = k.entries[:0], k.text[:0], k.values[:0], width
	clear(k.table)
	for i := range k.ids {
		k.ids[i] = -1
	}
}

// sized is a list of that length, with any contents.
func sized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }

// work works out the key of the current record, which is row i.
func (k *keyColumn) work(i int, evals []expr.Eval) {
	start, firstValue, hasNull := len(k.text), len(k.values), false
	for _, eval := range evals {
		v := eval()
		k.text, k.values, hasNull = v.AppendKey(k.text), append(k.values, v), hasNull || v.Kind == expr.Null
	}
	hash := hashOf(k.text[start:])
	for slot := hash >> 1; ; slot++ {
		place := &k.table[slot&uint32(len(k.table)-1)]
		if *place == 0 {
			k.entries = append(k.entries, keyEntry{int32(len(k.text)), hash, hasNull})
			k.ids[i], *place = int32(len(k.entries)-1), int32(len(k.entries))
			return
		}
		if id := *place - 1; k.entries[id].hash == hash && k.textOf(id) == string(k.text[start:]) {
			k.ids[i], k.text, k.values = id, k.text[:start], k.values[:firstValue]
			return
		}
	}
}

// idOf is 0 for all rows of a scan without a key, whose column is nil.
func (k *keyColumn) idOf(i int) int32 {
	if k == nil {
		return 0
	}
	return k.ids[i]
}

func (k *keyColumn) count() int {
	if k == nil {
		return 1
	}
	return len(k.entries)
}

// textOf is valid as long as the chunk.
func (k *keyColumn) textOf(id int32) string {
	if k == nil {
		return ""
	}
	var start int32
	if id > 0 {
		start = k.entries[id-1].end
	}
	return unsafe.String(&k.text[start], k.entries[id].end-start)
}

func (k *keyColumn) valuesOf(id int32) []expr.Value {
	if k == nil {
		return nil
	}
	return k.values[int(id)*k.width:][:k.width]
}
