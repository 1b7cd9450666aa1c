package lane

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query"
)

const (
	weightKey = `"_weight"`
	// weightBytes is the most that writing a weight adds to a record.
	weightBytes = len(weightKey) + 26
)

// rewriter applies the lane's select list to records on their way out, and writes their weights into them. In the ring, records keep their bytes.
type rewriter struct {
	projection *query.Projection // nil without a list
	weights    *field.Set
	projected  []byte
	batch      ringbuf.Batch
}

func newRewriter(list, timeUnit string) *rewriter {
	path, _ := field.Parse("_weight")
	w := &rewriter{weights: field.NewSet(path)}
	if list != "" {
		w.projection, _ = query.NewProjection(list, timeUnit) // it has been validated
	}
	return w
}

// rewritten is the batch as a processor gets it. Call release when done with it.
func (l *Lane) rewritten(batch *ringbuf.Batch) (_ *ringbuf.Batch, release func()) {
	size := 0
	for i := range batch.Runs {
		if run := &batch.Runs[i]; run.Weight != 1 {
			size += len(run.Lines) + run.Count*weightBytes
		} else if l.config.Select != "" {
			size += len(run.Lines)
		}
	}
	if size == 0 {
		return batch, func() {}
	}
	// The copy is needed to free any memory at all, so it is made even if the budget has no room.
	buf := l.config.Budget.Get(size)
	w := l.rewriters.Get().(*rewriter)
	w.batch.Runs = append(w.batch.Runs[:0], batch.Runs...)
	w.rewrite(slices.Grow(buf, size))
	return &w.batch, func() {
		clear(w.batch.Runs)
		l.rewriters.Put(w)
		if buf != nil {
			l.config.Budget.Pool.Put(buf)
		}
	}
}

func (w *rewriter) rewrite(buf []byte) {
	for i := range w.batch.Runs {
		run, start := &w.batch.Runs[i], len(buf)
		if run.Weight == 1 && w.projection == nil {
			continue
		}
		for line := range bytes.Lines(run.Lines) {
			if w.projection != nil {
				w.projected = w.projection.Append(w.projected[:0], line[:len(line)-1])
				line = w.projected
			}
			if run.Weight == 1 {
				buf = append(buf, line...)
			} else {
				buf = w.appendWeighted(buf, line, run.Weight)
			}
		}
		run.Lines = buf[start:]
	}
}

// appendWeighted multiplies the record's own weight, if it has one.
func (w *rewriter) appendWeighted(dst, line []byte, weight float64) []byte {
	if bytes.Contains(line, []byte(weightKey)) {
		if old := w.weights.Find(line[:len(line)-1])[0]; old != nil {
			if factor, ok := old.Number(); ok && !math.IsInf(factor*weight, 0) {
				weight *= factor
			}
			start := cap(line) - cap(old) // old is a part of line
			return append(appendWeight(append(dst, line[:start]...), weight), line[start+len(old):]...)
		}
	}
	end := bytes.LastIndexByte(line, '}')
	if dst = append(dst, line[:end]...); len(bytes.TrimSpace(line[:end])) > 1 {
		dst = append(dst, ',')
	}
	return append(appendWeight(append(dst, weightKey+":"...), weight), line[end:]...)
}

func appendWeight(dst []byte, weight float64) []byte {
	return strconv.AppendFloat(dst, weight, 'g', 12, 64)
}
