package lane

import (
	"io"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// traits are the optional interfaces of a processor. Each is nil if the processor lacks it.
type traits struct {
	remote          bool
	maxBatchRecords int
	windowReader    sinks.WindowReader
	lossListener    sinks.LossListener
	sampleListener  sinks.SampleListener
	watermarked     sinks.Watermarked
	ticker          sinks.Ticker
	stateful        sinks.Stateful
	freezer         sinks.Freezer
	connected       sinks.Connected
	supervised      sinks.Supervised
	closer          io.Closer
	// suspender has state that goes on after a restart, and that Close would flush.
	suspender interface{ Suspend() error }
	// windowed needs so much history. It is asked with no lock held.
	windowed interface{ WidestWindow() time.Duration }
	skyline  interface{ Stats() skyline.Stats }
	screener interface {
		Screens() bool
		Screen(run ringbuf.Run, take func(part ringbuf.Run, beaten bool))
	}
}

func traitsOf(processor sinks.Processor) (t traits) {
	if concurrent, ok := processor.(sinks.Concurrent); ok {
		t.remote = concurrent.Concurrent()
	}
	if limiter, ok := processor.(sinks.BatchLimiter); ok {
		t.maxBatchRecords = limiter.MaxBatchRecords()
	}
	ask(processor, &t.windowReader)
	ask(processor, &t.lossListener)
	ask(processor, &t.sampleListener)
	ask(processor, &t.watermarked)
	ask(processor, &t.ticker)
	ask(processor, &t.stateful)
	ask(processor, &t.freezer)
	ask(processor, &t.connected)
	ask(processor, &t.supervised)
	ask(processor, &t.closer)
	ask(processor, &t.suspender)
	ask(processor, &t.windowed)
	ask(processor, &t.skyline)
	ask(processor, &t.screener)
	if t.screener != nil && !t.screener.Screens() {
		t.screener = nil
	}
	return t
}

func ask[Trait any](processor sinks.Processor, trait *Trait) { *trait, _ = processor.(Trait) }

func (t *traits) program() sinks.ProgramState {
	if t.supervised == nil {
		return sinks.ProgramState{}
	}
	return t.supervised.Program()
}

// tellOfLoss is for records that were shed.
func (t *traits) tellOfLoss(run ringbuf.Run, outcome ratecontrol.Outcome) {
	if outcome == ratecontrol.ShedSampled && t.sampleListener != nil {
		t.sampleListener.Thinned(run)
	} else if t.lossListener != nil {
		t.lossListener.Missed(run)
	}
}

// Ready says why the processor's broker is away, if it has one and it is.
func (l *Lane) Ready() error {
	if l.traits.connected == nil {
		return nil
	}
	return l.traits.connected.Ready()
}
