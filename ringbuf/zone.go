package ringbuf

import "unsafe"

const (
	runBytes = int(unsafe.Sizeof(Run{}))
	minRuns  = 16
)

// zone is a double-ended queue of runs in sequence order.
type zone struct {
	store   *store
	runs    []Run // circular; its length is a power of two
	first   int
	length  int
	records int
	bytes   int
}

func (z *zone) at(i int) *Run { return &z.runs[(z.first+i)&(len(z.runs)-1)] }

// makeRoom makes sure that the next push stays within the budget.
func (z *zone) makeRoom() bool {
	if z.length < len(z.runs) {
		return true
	}
	if z.store.pool.AvailableBytes() < z.nextSize()*runBytes {
		return false
	}
	z.resize(z.nextSize())
	return true
}

func (z *zone) nextSize() int { return max(2*len(z.runs), minRuns) }

func (z *zone) pushBack(run Run) {
	if z.length == len(z.runs) {
		z.resize(z.nextSize())
	}
	*z.at(z.length) = run
	z.extend()
}

// extend takes in the run that has been put just behind the last.
func (z *zone) extend() {
	run := z.at(z.length)
	z.records, z.bytes = z.records+run.Count, z.bytes+len(run.Lines)
	if z.length > 0 && z.at(z.length-1).absorb(run) {
		*run = Run{}
		return
	}
	z.length++
}

func (z *zone) pushFront(run Run) {
	if z.length == len(z.runs) {
		z.resize(z.nextSize())
	}
	z.first = (z.first - 1) & (len(z.runs) - 1)
	*z.at(0) = run
	z.length++
	z.records, z.bytes = z.records+run.Count, z.bytes+len(run.Lines)
}

// insertFromFront is for a run that belongs near the front.
func (z *zone) insertFromFront(run Run) {
	z.pushFront(run)
	for i := 1; i < z.length && precedes(z.at(i).Seq, run.Seq); i++ {
		*z.at(i - 1), *z.at(i) = *z.at(i), run
	}
}

// insertFromBack is for a run that belongs near the back.
func (z *zone) insertFromBack(run Run) {
	z.pushBack(run)
	for i := z.length - 2; i >= 0 && precedes(run.Seq, z.at(i).Seq); i-- {
		*z.at(i + 1), *z.at(i) = *z.at(i), run
	}
}

// popFront removes up to maxRecords of the first run.
func (z *zone) popFront(maxRecords int) (head Run) {
	first := z.at(0)
	if first.Count <= maxRecords {
		return z.popWhole()
	}
	head, *first = first.Cut(maxRecords)
	z.records, z.bytes = z.records-head.Count, z.bytes-len(head.Lines)
	return head
}

// popAt removes one record, counted from the front.
func (z *zone) popAt(index int) Run {
	place := 0
	for ; index >= z.at(place).Count; place++ {
		index -= z.at(place).Count
	}
	for i := place; i > 0; i-- {
		*z.at(i - 1), *z.at(i) = *z.at(i), *z.at(i - 1)
	}
	before, rest := z.popWhole().Cut(index)
	record, after := rest.Cut(1)
	for _, run := range [...]Run{after, before} {
		if run.Count > 0 {
			z.pushFront(run)
			for i := range place {
				*z.at(i), *z.at(i + 1) = *z.at(i + 1), *z.at(i)
			}
		}
	}
	return record
}

func (z *zone) popWhole() (run Run) {
	run, *z.at(0) = *z.at(0), Run{}
	z.records, z.bytes = z.records-run.Count, z.bytes-len(run.Lines)
	z.first = (z.first + 1) & (len(z.runs) - 1)
	z.length--
	return run
}

// fit gives back bookkeeping that is mostly unused.
func (z *zone) fit() {
	size := len(z.runs)
	for size > minRuns && z.length < size/4 {
		size /= 2
	}
	if size < len(z.runs) {
		z.resize(size)
	}
}

func (z *zone) resize(size int) {
	z.store.chargeBookkeeping((size - len(z.runs)) * runBytes)
	runs := make([]Run, size)
	for i := range z.length {
		runs[i] = *z.at(i)
	}
	z.runs, z.first = runs, 0
}
