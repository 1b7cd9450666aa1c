package skyline

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// Protocol is what a site sends at each step.
type Protocol string

// The protocols give the same merged skyline. BOTS and BODS are there to compare.
const (
	Shared Protocol = "shared" // as BOCS, less what the coordinator's strong points beat
	BOCS   Protocol = "bocs"   // the records that joined the site's skyline
	BOTS   Protocol = "bots"   // the skyline of the step's arrivals
	BODS   Protocol = "bods"   // every record
)

const (
	maxDeltaBytes = 256 << 10
	// maxQueueBytes bounds what an outage costs: beyond it, one snapshot will stand for the lot.
	maxQueueBytes = 8 << 20
	deltaBytes    = 64
	// attemptsAtStart take about two seconds, which a coordinator that is started with its sites has to come up.
	attemptsAtStart = 7
)

// outbox turns a site's steps into deltas, and keeps them until the coordinator has them.
type outbox struct {
	site     string
	protocol Protocol
	run      uint64
	wake     chan struct{}

	step      []dominance.Point     // to send when the step closes
	stepBytes int                   // of those that are copies
	arrivals  *dominance.Maintainer // for BOTS
	filter    filter                // for Shared
	spec      Spec
	left      []uint64 // the points that have left in this step, with keys or for Shared

	queue        []delta
	queueBytes   int
	lastSeq      uint64 // given out
	sentSeq      uint64 // confirmed
	lastStep     int64
	needSnapshot bool
	unreachable  bool
	stopped      bool
	restartUntil int64 // the last step that may lack the candidates of an earlier run
	// known says that a coordinator has seen this run begin, or will. If it is away then, it cannot tell a restart from a first start.
	known, unseenStart bool
	attempts           int
	link               Link

	// Without replies, snapshots are sent unasked. They follow the queue and do not replace it, so readers that keep up miss no step.
	repeatSnapshot bool
	snapshotAtStop bool
}

func newOutbox(options Options) (*outbox, error) {
	o := &outbox{
		site: options.Site, spec: options.Spec, protocol: cmp.Or(options.Protocol, BOCS), run: rand.Uint64(), wake: make(chan struct{}, 1),
		lastStep: steps.None, restartUntil: steps.None, arrivals: dominance.NewMaintainer(len(options.Dimensions)),
	}
	if !slices.Contains([]Protocol{Shared, BOCS, BOTS, BODS}, o.protocol) {
		return nil, fmt.Errorf("--protocol is %q; use bocs, shared, bots or bods", o.protocol)
	}
	if options.labelled() && o.protocol != BOCS {
		return nil, fmt.Errorf("--protocol %s knows no keys or groups; use bocs", o.protocol)
	}
	if len(o.site) > maxSiteNameBytes {
		return nil, fmt.Errorf("--site is longer than %d bytes", maxSiteNameBytes)
	}
	return o, options.validateForMerging()
}

func (o *outbox) bytes() int {
	return o.queueBytes + o.stepBytes + o.arrivals.Bytes() + o.filter.bytes()
}

func (o *outbox) arrived(p dominance.Point) {
	switch o.protocol {
	case BODS:
		p.Values, p.Record = slices.Clone(p.Values), bytes.Clone(p.Record)
		o.step, o.stepBytes = append(o.step, p), o.stepBytes+heldBytes(p)
	case BOTS:
		o.arrivals.Add(p)
	}
}

// followsSkyline says that a point is sent only once it is on the site's skyline.
func (o *outbox) followsSkyline() bool { return o.protocol == BOCS || o.protocol == Shared }

func (o *outbox) changed(p dominance.Point, joined bool) {
	if joined && o.followsSkyline() {
		o.step = append(o.step, p)
	} else if !joined && (o.spec.Key != "" || o.protocol == Shared) {
		o.left = append(o.left, p.ID)
	}
}

// doubtStart is for a run whose start no coordinator saw.
func (o *outbox) doubtStart() {
	if o.unseenStart && o.lastStep != steps.None {
		o.unseenStart, o.restartUntil = false, max(o.restartUntil, o.lastStep+o.spec.windowSteps())
	}
}

func (o *outbox) closeStep(step int64) {
	points, left := o.step, o.left
	o.step, o.left, o.stepBytes, o.lastStep = nil, nil, 0, step
	o.doubtStart()
	if o.protocol == Shared {
		points, left = o.filter.pass(step, points, left), nil
	}
	if o.protocol == BOTS {
		// Stragglers expire sooner than the rest, so what they alone hide has to go too.
		o.arrivals.Changes(func(dominance.Point, bool) {})
		points = o.arrivals.Settled()
		o.arrivals = dominance.NewMaintainer(o.arrivals.Dimensions())
	}
	if o.queueBytes > maxQueueBytes && o.unreachable || o.queueBytes > 8*maxQueueBytes {
		o.queue, o.queueBytes, o.needSnapshot = nil, 0, true
	}
	if !o.needSnapshot {
		o.enqueue(points, left, false)
	}
	o.signal()
}

// enqueue cuts the points of the last step into deltas.
func (o *outbox) enqueue(points []dominance.Point, removed []uint64, snapshot bool) {
	for first := true; first || len(points) > 0; first = false {
		o.lastSeq++
		d := delta{Seq: o.lastSeq, Step: o.lastStep, Snapshot: snapshot && first, Removed: removed, bytes: deltaBytes + 24*len(removed)}
		removed = nil
		for ; len(points) > 0 && d.bytes < maxDeltaBytes; points = points[1:] {
			p := points[0]
			d.Points, d.bytes = append(d.Points, wirePoint{p.ID, p.Until, p.Values, p.Record}), d.bytes+heldBytes(p)
		}
		d.Partial = len(points) > 0
		o.queue, o.queueBytes = append(o.queue, d), o.queueBytes+d.bytes
	}
}

// next is the message to send now. m has the site's points as of its last step.
func (o *outbox) next(m dominance.Set, inexactUntil int64) message {
	if o.stopped && o.snapshotAtStop {
		o.repeatSnapshot, o.snapshotAtStop = true, false
	}
	if o.owesSnapshot() {
		if o.needSnapshot {
			o.queue, o.queueBytes = nil, 0
		}
		o.needSnapshot, o.repeatSnapshot = false, false
		if o.filter = (filter{}); o.followsSkyline() { // the coordinator may have lost its strong points
			o.enqueue(m.Skyline(), nil, true)
		} else { // the coordinator will not be told of promotions
			o.enqueue(m.Settled(), nil, true)
		}
	}
	next := message{Version: wireVersion, Site: o.site, Run: o.run, Spec: o.spec.String(), Protocol: o.protocol, LastSeq: o.sentSeq}
	if until := max(inexactUntil, o.restartUntil); until != steps.None {
		next.InexactUntil = &until
	}
	for i, size := 0, 0; i < len(o.queue) && size < maxDeltaBytes; i++ {
		next.Deltas, next.LastSeq, size = append(next.Deltas, o.queue[i]), o.queue[i].Seq, size+o.queue[i].bytes
	}
	next.Stopped = o.stopped && len(next.Deltas) == len(o.queue)
	return next
}

func (o *outbox) confirm(sent message, answer reply) {
	for len(o.queue) > 0 && o.queue[0].Seq <= sent.LastSeq {
		o.queueBytes -= o.queue[0].bytes
		o.queue[0] = delta{}
		o.queue = o.queue[1:]
	}
	o.sentSeq, o.needSnapshot = sent.LastSeq, o.needSnapshot || answer.NeedSnapshot
	if sent.LastSeq > 0 { // before that, a new coordinator would see no gap
		o.filter.learn(answer.Strong, len(o.spec.Dimensions))
	}
	if answer.InexactUntil != nil {
		o.restartUntil = max(o.restartUntil, *answer.InexactUntil)
	}
}

// noteAttempt follows each exchange.
func (o *outbox) noteAttempt(err error) {
	if o.unreachable, o.link.LastError = err != nil, ""; err != nil {
		o.link.LastError = err.Error()
	}
	o.link.Connected, o.known = err == nil, o.known || err == nil
	if o.attempts++; !o.known && o.attempts == attemptsAtStart {
		o.unseenStart = true
		o.doubtStart()
	}
}

func (o *outbox) owesSnapshot() bool {
	return (o.needSnapshot || o.repeatSnapshot) && o.lastStep != steps.None
}

func (o *outbox) hasMore() bool { return len(o.queue) > 0 || o.owesSnapshot() }

func (o *outbox) stop() {
	o.stopped = true
	o.signal()
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}
