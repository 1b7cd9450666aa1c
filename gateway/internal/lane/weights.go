package lane

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

const (
	weightKey = `"_weight"`
	// weightBytes is the most that writing a weight adds to a record.
	weightBytes = len(weightKey) + 26
)

// weigher writes weights into records on their way out. In the ring, records keep their bytes.
type weigher struct {
	fields *field.Set
	batch  ringbuf.Batch
}

var weighers = sync.Pool{New: func() any {
	path, _ := field.Parse("_weight")
	return &weigher{fields: field.NewSet(path)}
}}

// weighed is the batch as a processor gets it. Call release when done with it.
func (l *Lane) weighed(batch *ringbuf.Batch) (_ *ringbuf.Batch, release func()) {
	size := 0
	for i := range batch.Runs {
		if run := &batch.Runs[i]; run.Weight != 1 {
			size += len(run.Lines) + run.Count*weightBytes
		}
	}
	if size == 0 {
		return batch, func() {}
	}
	// The copy is needed to free any memory at all, so it is made even if the budget has no room.
	buf := l.config.Budget.Get(size)
	charged := buf != nil
	w := weighers.Get().(*weigher)
	w.batch.Runs = append(w.batch.Runs[:0], batch.Runs...)
	w.weigh(slices.Grow(buf, size))
	return &w.batch, func() {
		clear(w.batch.Runs)
		weighers.Put(w)
		if charged {
			l.config.Budget.Pool.Put(buf)
		}
	}
}

func (w *weigher) weigh(buf []byte) {
	for i := range w.batch.Runs {
		if run, start := &w.batch.Runs[i], len(buf); run.Weight != 1 {
			for line := range bytes.Lines(run.Lines) {
				buf = w.appendWeighted(buf, line, run.Weight)
			}
			run.Lines = buf[start:]
		}
	}
}

// appendWeighted multiplies the record's own weight, if it has one.
func (w *weigher) appendWeighted(dst, line []byte, weight float64) []byte {
	if bytes.Contains(line, []byte(weightKey)) {
		if old := w.fields.Find(line[:len(line)-1])[0]; old != nil {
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
