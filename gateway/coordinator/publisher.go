package coordinator

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/coordinator/internal/parts"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	// publishTimeout is short since an election swallows what is sent during it, and a repeat does no harm.
	publishTimeout = 2 * time.Second
	// maxPayloadBytes bounds what a coordinator has fetched ahead, whatever the broker allows.
	maxPayloadBytes = 512 << 10
)

var errNothingPublished = errors.New("the broker has taken no message yet")

// publisher puts a site's messages on a JetStream stream.
type publisher struct {
	target    *natsconn.Target
	problem   atomic.Pointer[error] // of the last attempt
	conn      *natsconn.Conn
	retention time.Duration
	hasStream bool
}

func (p *publisher) ready() error {
	if problem := p.problem.Load(); problem != nil {
		return *problem
	}
	return errNothingPublished
}

func (p *publisher) forward(ctx context.Context, processor *skyline.Processor, report func(error)) {
	p.retention = processor.Spec().Retention()
	processor.Broadcast(ctx, p.publish, func(err error) {
		p.problem.Store(&err)
		p.hasStream = err == nil
		report(err)
	})
	if p.conn != nil {
		p.conn.Close()
	}
}

func (p *publisher) publish(ctx context.Context, message []byte) (err error) {
	if p.conn == nil {
		if p.conn, err = p.target.Connect(); err != nil {
			return err
		}
		awaitConnection(ctx, p.conn)
	}
	if err := p.conn.Ready(); err != nil {
		return err
	}
	if !p.hasStream {
		if _, err := p.conn.EnsureStream(ctx, p.target.Subject, p.retention); err != nil {
			return err
		}
		p.hasStream = true
	}
	for _, payload := range parts.Split(message, rand.Uint64(), min(p.conn.MaxPayload(), maxPayloadBytes)) { //nolint:gosec // no secret
		attempt, cancel := context.WithTimeout(ctx, publishTimeout)
		_, err := p.conn.JetStream().Publish(attempt, p.target.Subject, payload)
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

// awaitConnection gives a new connection a moment, so that a healthy start logs no failure.
func awaitConnection(ctx context.Context, conn *natsconn.Conn) {
	for giveUp := time.Now().Add(time.Second); conn.Ready() != nil && ctx.Err() == nil && time.Now().Before(giveUp); {
		time.Sleep(10 * time.Millisecond)
	}
}
