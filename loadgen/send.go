package loadgen

import (
	"context"
	"net/http"
	"time"
)

const (
	maxWriteBytes = 1 << 20
	// sendGrace is how long after its schedule a sender that is behind may go on.
	sendGrace = 2 * time.Second
)

// Sending says what to send where.
type Sending struct {
	To       string // tcp://HOST:PORT, or an http(s) URL; without a path, /v1/ingest
	Header   http.Header
	Load     Load
	Payload  Payload
	Progress func(sent int) // optional
}

// Sent is how a sending went. Rates are in records per second.
type Sent struct {
	Offered      int     `json:"offered"` // due by the schedule
	Sent         int     `json:"sent"`    // written to TCP, or answered 2xx
	Failed       int     `json:"failed"`
	Seconds      float64 `json:"seconds"`
	OfferedRate  float64 `json:"offered_rate"`
	AchievedRate float64 `json:"achieved_rate"`
	MaxLag       float64 `json:"max_lag_seconds"` // the furthest that sending was behind the schedule
	// Bottleneck is "sender" or "receiver" if sending fell behind by more than 2% of its length, and "none" otherwise.
	Bottleneck string `json:"bottleneck"`
	FirstError string `json:"first_error,omitempty"`
}

// transport carries records. send blocks only when the receiver holds it back.
type transport interface {
	send(lines []byte, count int) error
	finish() (failed int, first error)
}

// Send plays a load by its schedule, whatever the replies. It stops early, without an error, when ctx ends.
func Send(ctx context.Context, s Sending) (Sent, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Load.Length()+sendGrace)
	defer cancel()
	to, err := connect(ctx, s)
	if err != nil {
		return Sent{}, err
	}
	return sendOver(ctx, to, s)
}

func sendOver(ctx context.Context, to transport, s Sending) (_ Sent, err error) {
	p := &pacer{Sending: s, to: to, start: time.Now()}
	if err = p.play(ctx); ctx.Err() != nil {
		err = nil
	}
	elapsed := time.Since(p.start)
	failed, first := to.finish()

	report := Sent{Sent: p.sent - failed, Failed: failed, Seconds: elapsed.Seconds(), MaxLag: p.maxLag.Seconds(), Bottleneck: "none"}
	scheduled := min(elapsed, s.Load.Length())
	for at, count := range evenly(s.Load.Bins(), finestTick) {
		if at > elapsed {
			break
		}
		report.Offered += count
	}
	report.OfferedRate, report.AchievedRate = float64(report.Offered)/scheduled.Seconds(), float64(report.Sent)/report.Seconds
	if p.maxLag > max(scheduled/50, 50*time.Millisecond) {
		if report.Bottleneck = "sender"; p.blocked > p.maxLag/2 {
			report.Bottleneck = "receiver"
		}
	}
	if first != nil {
		report.FirstError = first.Error()
	}
	return report, err
}

// pacer writes each record when it is due, and gathers records while it is behind.
type pacer struct {
	Sending
	to    transport
	start time.Time

	lines           []byte
	count           int
	due             time.Duration // of the first record in lines
	sent            int
	maxLag, blocked time.Duration
}

func (p *pacer) play(ctx context.Context) error {
	for at, count := range evenly(p.Load.Bins(), finestTick) {
		if at > time.Since(p.start) {
			if err := p.flush(); err != nil {
				return err
			}
			sleep(ctx, at-time.Since(p.start))
		}
		for ; count > 0 && ctx.Err() == nil; count-- {
			if err := p.add(at); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return nil
		}
	}
	err := p.flush()
	sleep(ctx, p.Load.Length()-time.Since(p.start))
	return err
}

func (p *pacer) add(due time.Duration) error {
	if p.count == 0 {
		p.due = due
	}
	p.lines = p.Payload(p.lines, p.sent+p.count)
	if p.count++; len(p.lines) < maxWriteBytes {
		return nil
	}
	return p.flush()
}

func (p *pacer) flush() error {
	if p.count == 0 {
		return nil
	}
	// Copying a full write into a socket takes about this long; any more is waiting for the receiver.
	const copyTime = 3 * time.Millisecond
	began := time.Now()
	err := p.to.send(p.lines, p.count)
	p.blocked += max(time.Since(began)-copyTime, 0)
	p.maxLag = max(p.maxLag, time.Since(p.start)-p.due)
	if err != nil {
		return err
	}
	p.sent, p.lines, p.count = p.sent+p.count, p.lines[:0], 0
	if p.Progress != nil {
		p.Progress(p.sent)
	}
	return nil
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
