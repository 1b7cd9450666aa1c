package ratecontrol

import (
	"bytes"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// No call leaves while this much is set aside. Each run also keeps its reason alive.
const mostAsideBytes, asideOverheadBytes = 4 << 20, 1 << 10

// aside is refused records that stay pending until the caller has stored them elsewhere.
type aside struct {
	runs           map[uint64]ringbuf.Run // copies, by their first sequence number
	records, bytes int
}

func (d *Dispatcher) refuse(source *ringbuf.Ring, batch *ringbuf.Batch, reason error) {
	for _, run := range batch.Runs {
		if d.config.SetsAside {
			run = d.aside.add(run)
		} else {
			d.settle(run, ShedRefused)
		}
		if d.config.Refused != nil {
			d.config.Refused(run, reason)
		}
	}
	source.Release(batch)
}

func (a *aside) add(run ringbuf.Run) ringbuf.Run {
	if a.runs == nil {
		a.runs = map[uint64]ringbuf.Run{}
	}
	kept := ringbuf.Run{Lines: bytes.Clone(run.Lines), Count: run.Count, Seq: run.Seq, Arrival: run.Arrival, Weight: run.Weight, Origin: run.Origin, Class: run.Class}
	a.runs[run.Seq], a.records, a.bytes = kept, a.records+run.Count, a.bytes+len(run.Lines)+asideOverheadBytes
	return kept
}

// WaitsForCaller reports whether so much is set aside that no call leaves.
func (d *Dispatcher) WaitsForCaller() bool { return d.aside.bytes > mostAsideBytes }

// Dismiss settles a run that was set aside as refused.
func (d *Dispatcher) Dismiss(now time.Duration, run ringbuf.Run) {
	d.advance(now)
	a := &d.aside
	delete(a.runs, run.Seq)
	a.records, a.bytes = a.records-run.Count, a.bytes-len(run.Lines)-asideOverheadBytes
	d.settle(run, ShedRefused)
}
