package skyline

import (
	"bytes"
	"errors"
	"math"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

const blocksAhead = 8

// ErrDisorder is the error of [Processor.ProcessInOrder] for records that need sorting.
var ErrDisorder = errors.New("the records are not in order of time")

// block is the records of some lines that passed the screen, as they were read.
type block struct {
	lines    []byte
	values   []float64
	readings []reading
}

type reading struct {
	size    int
	micros  int64
	culprit int
	err     error
}

// ProcessInOrder takes the place of Process for records in order of their event time. One core reads and screens
// them, while another compares the rest. source passes lines to its argument, and stops at an error.
func (p *Processor) ProcessInOrder(source func(take func(lines []byte) error) error) error {
	full, free, done := make(chan *block, blocksAhead), make(chan *block, blocksAhead), make(chan struct{})
	for range blocksAhead {
		free <- new(block)
	}
	go func() {
		defer close(done)
		for b := range full {
			p.takeBlock(b)
			free <- b
		}
	}()
	r, _ := newReader(p.spec.Dimensions, p.options) // the same options have passed
	reached := int64(math.MinInt64)
	err := source(func(lines []byte) (err error) {
		b := <-free
		reached, err = p.readBlock(r, lines, reached, b)
		full <- b
		return err
	})
	close(full)
	<-done
	p.mu.Lock()
	defer p.mu.Unlock()
	*p.reader = *r // it knows which fields were seen
	p.endBatch()
	return err
}

func (p *Processor) readBlock(r *reader, lines []byte, reached int64, b *block) (int64, error) {
	b.lines, b.values, b.readings = b.lines[:0], b.values[:0], b.readings[:0]
	for alike := range r.fields.Stretches(lines) {
		micros, culprit, err := r.interpret(alike.Values, 0)
		switch {
		case err == nil && micros < reached, err != nil && errors.Is(err, field.ErrAmbiguousDate): // a later date may settle it
			return reached, ErrDisorder
		case err == nil:
			reached = micros
		}
		if err == nil && p.Screens() {
			if beaten, _ := p.screen.judge(p.spec.spanOf(micros), r.values, alike.Count); beaten {
				continue
			}
		}
		b.lines = append(b.lines, alike.Lines...)
		for line := range bytes.Lines(alike.Lines) {
			b.values, b.readings = append(b.values, r.values...), append(b.readings, reading{len(line), micros, culprit, err})
		}
	}
	return reached, nil
}

func (p *Processor) takeBlock(b *block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps.Begin(&ringbuf.Batch{Runs: []ringbuf.Run{{Lines: b.lines, Count: len(b.readings)}}})
	lines, dimensions := b.lines, len(p.spec.Dimensions)
	for i, r := range b.readings {
		if r.err != nil {
			p.skip(r.culprit, r.err)
		} else {
			p.take(&ringbuf.Record{Data: lines[:r.size-1]}, r.micros, b.values[i*dimensions:][:dimensions])
		}
		lines = lines[r.size:]
	}
	p.endBatch()
}
