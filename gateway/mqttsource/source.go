// Package mqttsource feeds a gateway from an MQTT 5 broker, at QoS 1 and in a lasting session.
//
// A message is acknowledged only after the gateway has settled it, and in order. What a lost connection
// or a crash leaves unacknowledged comes again.
package mqttsource

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks"
)

const defaultMaxBytes = 4 << 20

// Options set up a source. All are optional.
type Options struct {
	TLS      *tls.Config // for mqtts
	Group    string      // if set, the sources of one group share the subscription
	MaxBytes int         // of messages that are read and not yet taken, and so of one; at least 4 MiB
	Log      zerolog.Logger
}

// Source is a [source.Source] that also reports its readiness. It runs once.
type Source struct {
	target   atomic.Pointer[target]
	maxBytes int
	log      zerolog.Logger
	problem  atomic.Pointer[error] // nil while it is subscribed
	session  *session              // that was open when Run ended
	release  func()                // of the client's id
}

// New reads mqtt[s]://[USER:PASSWORD@]HOST:PORT/FILTER[?client_id=ID], and touches no network.
func New(url string, opts Options) (*Source, error) {
	t, err := parseTarget(url, opts)
	if err != nil {
		return nil, err
	}
	s := &Source{maxBytes: max(opts.MaxBytes, defaultMaxBytes), log: opts.Log, release: func() {}}
	s.target.Store(t)
	s.problem.Store(new(errors.New("not subscribed yet")))
	return s, nil
}

// Run passes messages to intake until ctx ends.
func (s *Source) Run(ctx context.Context, intake source.Intake) {
	var id string
	id, s.release = s.target.Load().clientID()
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for reported := false; ; reported = true {
		session, err := open(ctx, s.target.Load(), id, true)
		if err == nil {
			began := time.Now()
			err = session.feed(ctx, intake, s.maxBytes, func() {
				s.problem.Store(nil)
				s.log.Info().Str("client_id", id).Bool("resumed", session.resumed).Msg("subscribed to the broker")
				reported = false
			})
			if ctx.Err() != nil {
				s.session = session // the last messages are yet to be settled
				return
			}
			if session.close(); time.Since(began) > pauses.MaxInterval {
				pauses.Reset()
			}
		}
		if s.problem.Store(&err); !reported && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("the broker is unavailable; retrying")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

// Ready fails while there is no subscription.
func (s *Source) Ready() error {
	if problem := s.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// Check is for [sinks.Checker]. It has an id of its own and does not subscribe, so a running gateway loses neither its connection nor a message.
func (s *Source) Check(ctx context.Context) error {
	session, err := open(ctx, s.target.Load(), fmt.Sprintf("tidegate-check-%x", time.Now().UnixNano()%1e9), false)
	if err == nil {
		session.writer.Go(session.write)
		session.close()
	}
	return err
}

// TakeCredentials is for [sinks.Credentialed]. They count from the next connection.
func (s *Source) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Source); ok && fresh.target.Load().place == s.target.Load().place {
		s.target.Store(fresh.target.Load())
	}
}

// Close acknowledges what is settled. The broker keeps the rest for the next run.
func (s *Source) Close() error {
	if s.session != nil {
		s.session.close()
		s.session = nil
	}
	s.release()
	return nil
}
