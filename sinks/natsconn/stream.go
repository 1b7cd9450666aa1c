package natsconn

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// RecordMaxAge is how long a stream that a sink or a source creates keeps its messages.
const RecordMaxAge = 7 * 24 * time.Hour

const (
	duplicateWindow = 30 * time.Second // the broker holds each message id in memory for this long
	requestTimeout  = 5 * time.Second
	placementTries  = 5
	placementPause  = 500 * time.Millisecond

	codeNoPeers      jetstream.ErrorCode = 10005
	codeNoResources  jetstream.ErrorCode = 10023
	codeNotClustered jetstream.ErrorCode = 10074
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// EnsureStream returns the stream that holds subject, and leaves its settings alone. A missing one is
// created on disk and keeps messages for maxAge (0 is for ever), with three replicas where the cluster
// has them, else one. It fails within five seconds if the broker does not answer; the caller retries.
func (c *Conn) EnsureStream(ctx context.Context, subject string, maxAge time.Duration) (jetstream.Stream, error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := c.findStream(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = c.createStream(ctx, subject, maxAge)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // another gateway was first
		stream, err = c.findStream(ctx, subject)
	}
	return stream, c.noStream(err)
}

func (c *Conn) noStream(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s: no stream for the subject (is JetStream on, and open to this user?): %w", c.target, cause)
}

func (c *Conn) findStream(ctx context.Context, subject string) (jetstream.Stream, error) {
	name, err := c.JetStream().StreamNameBySubject(ctx, subject)
	if err != nil {
		return nil, err
	}
	return c.JetStream().Stream(ctx, name)
}

func (c *Conn) createStream(ctx context.Context, subject string, maxAge time.Duration) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: streamName(subject), Subjects: []string{subject}, Storage: jetstream.FileStorage,
		MaxAge: maxAge, Duplicates: duplicateWindow, Replicas: 3,
	}
	if maxAge > 0 {
		config.Duplicates = min(maxAge, duplicateWindow)
	}
	for try := 1; ; try++ {
		stream, err := c.JetStream().CreateStream(ctx, config)
		if err == nil {
			c.log.Info().Str("stream", config.Name).Int("replicas", config.Replicas).Msg("created the stream")
			return stream, nil
		}
		refusal, ok := errors.AsType[*jetstream.APIError](err)
		switch {
		case !ok || config.Replicas == 1:
			return nil, err
		case refusal.ErrorCode == codeNotClustered:
			config.Replicas = 1
		case refusal.ErrorCode != codeNoPeers && refusal.ErrorCode != codeNoResources:
			return nil, err
		case try == placementTries:
			c.log.Warn().Err(err).Msg("the cluster has no room for three replicas; the stream gets one")
			config.Replicas = 1
		default: // the cluster may still be forming
			select {
			case <-ctx.Done():
				return nil, err
			case <-time.After(placementPause):
			}
		}
	}
}

// streamName is safe as a folder's name. The hash tells apart subjects that look alike once cleaned.
func streamName(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return fmt.Sprintf("tidegate_%.32s_%x", unsafeInName.ReplaceAllString(subject, "_"), sum[:4])
}

// Check connects, and asks for JetStream. A stream that is missing is no fault, since the gateway makes it.
func (t *Target) Check(ctx context.Context) error {
	c, err := t.Connect()
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if c.Wait(ctx) != nil {
		return c.Ready()
	}
	_, err = c.streamNames(ctx)
	return c.noStream(err)
}
