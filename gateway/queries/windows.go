package queries

import "slices"

// keptStarts is of how many windows a query remembers where they begin.
const keptStarts = 64

// Window is the first rows of one window.
type Window struct {
	Rows  [][]byte // read-only
	Total int      // that it has, kept or not
	// Headless says that its first rows are no longer kept, so that Rows are later ones.
	Headless bool
}

// Windows is for [query.WindowOutput].
func (o output) Windows(starts []int) {
	r := o.results
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, start := range starts[max(len(starts)-keptStarts, 0):] {
		r.starts = append(r.starts, r.total()+uint64(start))
	}
	r.starts = slices.Compact(r.starts)
	r.starts = slices.Delete(r.starts, 0, max(len(r.starts)-keptStarts, 0))
}

// Newest returns up to limit rows: the newest window first, each from its top. For a query with no
// windows, it returns the newest row first, each as a window, and says so.
func (r *Results) Newest(limit int) (windows []Window, windowed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	starts, end := r.starts, r.total()
	if len(starts) == 0 {
		for start := end - uint64(min(limit, len(r.rows))); start < end; start++ {
			starts = append(starts, start)
		}
	}
	for _, start := range slices.Backward(starts) {
		if limit == 0 || end <= r.gone {
			break
		}
		if start >= end {
			continue
		}
		rows := r.rows[max(start, r.gone)-r.gone : end-r.gone]
		rows = slices.Clone(rows[:min(len(rows), limit)])
		windows, limit, end = append(windows, Window{rows, int(end - start), start < r.gone}), limit-len(rows), start
	}
	return windows, len(r.starts) > 0
}
