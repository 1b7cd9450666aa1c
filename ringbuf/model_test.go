package ringbuf

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

type entry struct {
	seq     uint64
	data    string
	arrival time.Duration
	weight  float64
}

// model is a ring and its twin made of plain slices.
type model struct {
	t      *testing.T
	random *rand.Rand
	pool   *Pool
	ring   *Ring
	limit  WindowLimit
	seq    uint64
	now    time.Duration

	waiting, discard, window []entry
	loans                    []loan
}

type loan struct {
	batch  *Batch
	want   []entry
	pinned bool
}

func entries(runs ...Run) (all []entry) {
	for record := range (&Batch{Runs: runs}).Records() {
		all = append(all, entry{record.Seq, string(record.Data), record.Arrival, record.Weight})
	}
	return all
}

func (z *zone) entries() (all []entry) {
	for i := range z.length {
		all = append(all, entries(*z.at(i))...)
	}
	return all
}

func sizeOf(all []entry) (size int) {
	for _, e := range all {
		size += len(e.data) + 1
	}
	return size
}

func merged(a, b []entry) []entry {
	return slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(x, y entry) int { return cmp.Compare(x.seq, y.seq) })
}

func (m *model) equal(what string, got, want []entry) {
	m.t.Helper()
	if !slices.Equal(got, want) {
		m.t.Fatalf("%s: the ring has %d records, the model %d, or their contents differ", what, len(got), len(want))
	}
}

func (m *model) append() {
	m.now += time.Duration(m.random.IntN(2))
	run := Run{Seq: m.seq, Arrival: m.now, Weight: 1, Count: 1 + m.random.IntN(40)}
	for range run.Count {
		size := m.random.IntN([]int{20, 300, 4000}[m.random.IntN(3)])
		if m.random.IntN(400) == 0 {
			size = SegmentBytes - 10 + m.random.IntN(20)
		}
		run.Lines = fmt.Appendf(run.Lines, "%d%s\n", m.seq, strings.Repeat("x", size))
		m.seq++
	}
	all, rest := entries(run), m.ring.Append(run)
	m.equal("refused", entries(rest), all[run.Count-rest.Count:])
	m.waiting = append(m.waiting, all[:run.Count-rest.Count]...)
}

func (m *model) take() {
	maxRecords, maxBytes := 1+m.random.IntN(50), m.random.IntN(60_000)
	n := min(maxRecords, len(m.waiting))
	for n > 1 && sizeOf(m.waiting[:n]) > maxBytes {
		n--
	}
	batch := new(Batch)
	m.ring.Take(batch, maxRecords, maxBytes)
	m.loans = append(m.loans, loan{batch: batch, want: slices.Clone(m.waiting[:n])})
	m.waiting = m.waiting[n:]
}

func (m *model) pin() {
	batch := new(Batch)
	m.ring.PinWindow(batch)
	m.loans = append(m.loans, loan{batch, slices.Clone(m.window), true})
}

func (m *model) endLoan() {
	if len(m.loans) == 0 {
		return
	}
	i := m.random.IntN(len(m.loans))
	l := m.loans[i]
	m.loans = slices.Delete(m.loans, i, i+1)
	m.equal("loan", entries(l.batch.Runs...), l.want)
	switch choice := m.random.IntN(4); {
	case l.pinned:
		m.ring.Unpin(l.batch)
	case choice == 0:
		m.ring.Release(l.batch)
	case choice == 1:
		m.ring.Requeue(l.batch)
		m.waiting = merged(m.waiting, l.want)
	default:
		m.ring.Confirm(l.batch)
		m.window = merged(m.window, l.want)
		for len(m.window) > m.limit.Records || sizeOf(m.window) > m.limit.Bytes {
			m.window = m.window[1:]
		}
	}
}

func (m *model) shed() {
	var got, want []entry
	collect := func(run Run) { got = append(got, entries(run)...) }
	n := m.random.IntN(len(m.waiting)/4 + 1)
	switch m.random.IntN(5) {
	case 0:
		m.ring.ShedOldest(n, collect)
		want, m.waiting = m.waiting[:n], m.waiting[n:]
	case 1:
		cutoff := m.now - 10
		m.ring.ShedBefore(cutoff, collect)
		for len(m.waiting) > 0 && m.waiting[0].arrival < cutoff {
			want, m.waiting = append(want, m.waiting[0]), m.waiting[1:]
		}
	case 2:
		m.ring.Discard(n)
		m.discard, m.waiting = merged(m.discard, m.waiting[:n]), m.waiting[n:]
	case 3:
		m.ring.ShedDiscard(collect)
		want, m.discard = m.discard, nil
	case 4:
		want = m.thin(collect)
	}
	m.equal("shed", got, want)
}

func (m *model) thin(collect func(Run)) (shed []entry) {
	weightOf := func(seq uint64) float64 { return float64(seq / 3 % 3) }
	m.ring.Thin(func(run Run) (int, float64) { return 3 - int(run.Seq%3), weightOf(run.Seq) }, collect)
	var kept []entry
	for _, e := range m.waiting {
		if weightOf(e.seq) == 0 {
			shed = append(shed, e)
			continue
		}
		e.weight = weightOf(e.seq)
		kept = append(kept, e)
	}
	m.waiting = kept
	return shed
}

func (m *model) resize() {
	if m.ring.Compact(); m.random.IntN(3) == 0 {
		m.ring.Squeeze()
	}
	m.ring.Grow(m.random.IntN(8 * SegmentBytes))
	m.ring.Shrink(m.random.IntN(8 * SegmentBytes))
	m.pool.Trim()
}

func (m *model) check() {
	m.equal("waiting", m.ring.waiting.entries(), m.waiting)
	m.equal("discard", m.ring.discard.entries(), m.discard)
	m.equal("window", m.ring.window.entries(), m.window)
	usage := m.ring.Usage()
	if usage.Waiting != len(m.waiting) || usage.WaitingBytes != sizeOf(m.waiting) || usage.Window != len(m.window) {
		m.t.Fatalf("usage %+v does not match the zones", usage)
	}
	if charged := m.pool.LimitBytes() - m.pool.AvailableBytes(); charged != usage.HeldBytes {
		m.t.Fatalf("the ring holds %d bytes and the pool has charged %d", usage.HeldBytes, charged)
	}
}

func TestRingMatchesPlainSlices(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), pool: NewPool(int(6+seed) * SegmentBytes)}
			m.limit = WindowLimit{Records: 1 + m.random.IntN(80), Bytes: 100_000}
			m.ring = New(m.pool, m.limit)
			steps := []func(){m.append, m.append, m.take, m.pin, m.endLoan, m.endLoan, m.endLoan, m.shed, m.resize}
			for range 400 {
				steps[m.random.IntN(len(steps))]()
				m.check()
			}
			for len(m.loans) > 0 {
				m.endLoan()
			}
			m.ring.Close()
			m.pool.Trim()
			m.pool.Trim()
			if used := m.pool.UsedBytes(); used != 0 {
				t.Fatalf("%d bytes are still charged after Close", used)
			}
		})
	}
}

func filledRing(records int) *Ring {
	ring := New(NewPool(1<<30), WindowLimit{})
	ring.Append(Run{Lines: []byte(strings.Repeat(strings.Repeat("x", 99)+"\n", records)), Count: records})
	return ring
}

func TestThinlyUsedSegmentsAreGivenBack(t *testing.T) {
	ring := filledRing(100_000)
	before := ring.Usage().HeldBytes
	ring.Thin(func(run Run) (int, float64) {
		if run.Seq%100 == 0 {
			return 1, 100
		}
		return 100 - int(run.Seq%100), 0
	}, func(Run) {})
	ring.Compact()
	ring.Shrink(0)
	if usage := ring.Usage(); usage.Waiting != 1000 || usage.HeldBytes > before/20 {
		t.Fatalf("1%% of %d bytes remain as %+v", before, usage)
	}
}

func TestResizingMovesNoRecord(t *testing.T) {
	ring := filledRing(10_000)
	address := &ring.waiting.at(0).Lines[0]
	if !ring.Grow(1<<20) || !ring.Shrink(0) {
		t.Fatal("the ring did not resize")
	}
	ring.Compact()
	var batch Batch
	ring.Take(&batch, 1, 1000)
	if &batch.Runs[0].Lines[0] != address {
		t.Fatal("the first record moved")
	}
}
