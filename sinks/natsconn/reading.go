package natsconn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// StreamToRead is [Conn.EnsureStream] for a reader. It also finds a stream that is fed from other streams,
// and refuses a subject that is in several, since a consumer reads only one.
func (c *Conn) StreamToRead(ctx context.Context, subject string, maxAge time.Duration) (jetstream.Stream, error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	names, err := c.streamNames(ctx, jetstream.WithStreamListSubject(subject))
	if err != nil {
		return nil, c.noStream(err)
	}
	var listening jetstream.Stream
	if len(names) == 1 {
		if listening, err = c.JetStream().Stream(ctx, names[0]); err != nil || listening.CachedInfo().State.LastSeq > 0 {
			return listening, c.noStream(err)
		}
	}
	if len(names) <= 1 { // a stream that has never had a message may only be in the way of the one that is meant
		names = c.fedStreams(ctx, subject, names)
	}
	switch {
	case len(names) > 1:
		return nil, fmt.Errorf("%s: the subject is in the streams %s, and a source reads one; give a --source for each, with a narrower subject",
			c.target, strings.Join(names, ", "))
	case len(names) == 1:
		stream, err := c.JetStream().Stream(ctx, names[0])
		return stream, c.noStream(err)
	case listening != nil:
		return listening, nil
	}
	return c.EnsureStream(ctx, subject, maxAge)
}

func (c *Conn) streamNames(ctx context.Context, filter ...jetstream.StreamListOpt) (names []string, err error) {
	list := c.JetStream().StreamNames(ctx, filter...)
	for name := range list.Name() {
		names = append(names, name)
	}
	slices.Sort(names)
	return names, list.Err()
}

// fedStreams are those that hold messages of the subject which came from streams other than known.
// A user who may not list streams finds none.
func (c *Conn) fedStreams(ctx context.Context, subject string, known []string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/4)
	defer cancel()
	for info := range c.JetStream().ListStreams(ctx).Info() {
		feeds := info.Config.Sources
		if info.Config.Mirror != nil {
			feeds = append(feeds, info.Config.Mirror)
		}
		if slices.ContainsFunc(feeds, func(feed *jetstream.StreamSource) bool {
			return feed.External != nil || !slices.Contains(known, feed.Name)
		}) &&
			c.holds(ctx, info.Config.Name, subject) {
			names = append(names, info.Config.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (c *Conn) holds(ctx context.Context, name, subject string) bool {
	stream, err := c.JetStream().Stream(ctx, name)
	if err == nil {
		_, err = stream.GetLastMsgForSubject(ctx, subject)
	}
	return err == nil
}
