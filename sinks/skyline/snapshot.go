package skyline

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/allowance"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

var _ sinks.Stateful = (*Processor)(nil)

type savedProcessor struct {
	Settings   savedSettings
	Maintainer *dominance.Saved
	// With keys or groups, in its place: the points as of the closed step, and those that came since.
	Settled, Fresh []dominance.Point
	Ahead          []savedStep
	Progress       steps.Progress
	LossOrder      field.DateOrder

	Closed, Open, Admitted, InexactUntil int64
	NextID, LostBeforeSeq, PlacedLoss    uint64
	Exact                                bool

	Skipped                           []uint64
	Skewed, Expired, OverMemory, Sent uint64
	Site                              *savedSite
}

type savedStep struct {
	Step   int64
	Points []dominance.Point
}

type savedSite struct {
	Run, LastSeq uint64
	RestartUntil int64
}

type savedSettings struct {
	Dimensions, Window, Step string
	Key, By                  string
	Time                     snapshot.TimeSettings
}

func (o *Options) settings() savedSettings {
	s := savedSettings{o.dimensionList(), o.Window.String(), o.step().String(), o.Key, o.By, snapshot.TimeSettings{Field: o.TimeField, Unit: o.TimeUnit}}
	if o.WindowRecords > 0 {
		s.Window = fmt.Sprint(o.WindowRecords, " records")
	}
	if o.EachRecord {
		s.Step += " for each record"
	}
	return s
}

func (s savedSettings) same(now savedSettings) error {
	return errors.Join(snapshot.Same("--skyline", s.Dimensions, now.Dimensions), snapshot.Same("--window", s.Window, now.Window),
		snapshot.Same("--step", s.Step, now.Step), snapshot.Same("--skyline-key", s.Key, now.Key), snapshot.Same("--skyline-by", s.By, now.By), s.Time.Same(now.Time))
}

// Snapshot saves the state. To resume later, call it before Close, which ends the open steps.
func (p *Processor) Snapshot() ([]byte, error) { return snapshot.Bytes(p.Freeze()) }

// Freeze is for [sinks.Freezer].
func (p *Processor) Freeze() func(io.Writer) error {
	saved := p.save()
	return func(w io.Writer) error { return snapshot.Write(w, saved) }
}

func (saved *savedProcessor) Lists(l *snapshot.Lists) {
	saved.Maintainer.Lists(l)
	if saved.Settings.Key != "" || saved.Settings.By != "" {
		snapshot.List(l, &saved.Settled)
		snapshot.List(l, &saved.Fresh)
	}
	for i := range saved.Ahead {
		snapshot.List(l, &saved.Ahead[i].Points)
	}
}

func (p *Processor) save() *savedProcessor {
	p.mu.Lock()
	defer p.mu.Unlock()
	saved := &savedProcessor{
		Settings: p.options.settings(), Progress: p.steps.Progress(p.reader.times), LossOrder: field.DateOrder(p.missedOrder.Load()),
		Closed: p.closed, Open: p.open, Admitted: p.admitted, InexactUntil: p.inexactUntil.Load(),
		NextID: p.nextID, LostBeforeSeq: p.lostBeforeSeq.Load(), PlacedLoss: p.placedLoss, Exact: p.exact,
		Skipped: slices.Clone(p.skipped), Skewed: p.counts.Skewed, Expired: p.counts.Expired, OverMemory: p.counts.OverMemory, Sent: p.counts.Sent,
	}
	if plain, ok := p.maintainer.(*dominance.Maintainer); ok {
		saved.Maintainer = plain.Save()
	} else {
		saved.Settled, saved.Fresh = p.maintainer.Settled(), p.maintainer.Fresh()
	}
	for _, held := range p.ahead {
		saved.Ahead = append(saved.Ahead, savedStep{held.step, slices.Clone(held.points)})
	}
	if o := p.outbox; o != nil {
		saved.Site = &savedSite{o.run, o.lastSeq, o.restartUntil}
	}
	return saved
}

// Restore takes over the state of a snapshot, before the first record. After an error, nothing has changed.
func (p *Processor) Restore(data []byte) error {
	if err := p.restore(data); err != nil {
		return fmt.Errorf("skyline: %w", err)
	}
	return nil
}

func (p *Processor) restore(data []byte) error {
	var saved savedProcessor
	if err := snapshot.Read(data, &saved); err != nil {
		return err
	}
	if err := saved.Settings.same(p.options.settings()); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	dated, _ := newReader(p.spec.Dimensions, p.options) // the same options have passed before
	dated.times.Settle(saved.Progress.Order)
	loaded, err := saved.board(p.spec, dated)
	if err != nil {
		return err
	}
	if len(saved.Skipped) != len(p.skipped) {
		return snapshot.ErrDamaged
	}
	// A skyline that had filled its share must fit without the stride that an allowance adds.
	if bytes := loaded.maintainer.Bytes() + loaded.aheadBytes; !p.memory.Fit(bytes) && !p.memory.Fit(bytes-allowance.StrideBytes) {
		return fmt.Errorf("the snapshot's %d bytes of state are over the skyline's share of --max-memory; raise it", bytes)
	}
	p.reader, p.maintainer, p.ahead, p.aheadBytes = dated, loaded.maintainer, loaded.ahead, loaded.aheadBytes
	p.closed, p.open, p.admitted, p.exact = saved.Closed, saved.Open, saved.Admitted, saved.Exact
	p.nextID, p.placedLoss, p.skipped = saved.NextID, saved.PlacedLoss, saved.Skipped
	p.counts = Stats{Skewed: saved.Skewed, Expired: saved.Expired, OverMemory: saved.OverMemory, Sent: saved.Sent}
	p.inexactUntil.Store(saved.InexactUntil)
	p.lostBeforeSeq.Store(saved.LostBeforeSeq)
	p.steps.Resume(saved.Progress, p.reader.times)
	p.missed.times.Settle(saved.LossOrder)
	p.missedOrder.Store(int32(saved.LossOrder))
	if p.outbox != nil {
		p.outbox.resume(saved.Site, p.closed, p.maintainer)
	}
	return nil
}

func (saved *savedProcessor) board(spec Spec, dated *reader) (*board, error) {
	b := new(board)
	b.init(spec, spec.newSet(dated.date))
	for _, held := range saved.Ahead {
		for _, point := range held.Points {
			if len(point.Values) != len(spec.Dimensions) {
				return nil, snapshot.ErrDamaged
			}
			b.hold(held.Step, point)
		}
	}
	if plain, ok := b.maintainer.(*dominance.Maintainer); ok {
		return b, plain.Load(saved.Maintainer)
	}
	for _, points := range [][]dominance.Point{saved.Settled, saved.Fresh} {
		b.maintainer.Changes(func(dominance.Point, bool) {})
		for _, point := range points {
			if len(point.Values) != len(spec.Dimensions) {
				return nil, snapshot.ErrDamaged
			}
			b.maintainer.Add(point)
		}
	}
	return b, nil
}

// resume carries on the saved run, if there is one, so that the coordinator knows the points that it gets again.
func (o *outbox) resume(saved *savedSite, closed int64, m dominance.Set) {
	if saved != nil {
		o.known = true
		// Deltas may have been sent after the snapshot, and a number that comes twice is ignored. The clock is ahead of them all.
		o.run, o.lastSeq, o.restartUntil = saved.Run, max(saved.LastSeq, uint64(max(time.Now().UnixMicro(), 0))), saved.RestartUntil
	}
	o.lastStep, o.needSnapshot = closed, true
	for _, point := range m.Fresh() {
		o.arrived(point)
	}
	o.signal()
}
