package coordinator

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	messageTimeout = 10 * time.Second
	lastStepGrace  = 3 * time.Second
	maxReplyBytes  = 64 << 10
)

// Link is a site's way to a coordinator.
type Link struct {
	broker *publisher // if set, in place of url and client
	url    string
	client atomic.Pointer[http.Client]
	log    zerolog.Logger
	token  atomic.Pointer[string]
}

// NewLink checks the coordinator's URL, and connects to nothing yet. secure may be nil.
func NewLink(address string, secure *tls.Config, log zerolog.Logger) (*Link, error) {
	to, err := url.Parse(address)
	if err != nil || to.Host == "" || to.Scheme != "http" && to.Scheme != "https" {
		return nil, errors.New("give the coordinator's address as http://HOST:PORT, or a stream's as nats://HOST:PORT/SUBJECT")
	}
	client := &http.Client{Timeout: messageTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	client.Transport = httpsink.NewTransport(secure)
	l := &Link{url: to.JoinPath(deltasPath).String(), log: log.With().Str("upstream", to.Host).Logger()}
	l.client.Store(client)
	return l, nil
}

// NewBrokerLink checks the URL of a NATS subject that coordinators read, and connects to nothing yet.
func NewBrokerLink(address string, options natsconn.Options) (*Link, error) {
	target, err := natsconn.Parse(address, options)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(target.Subject, "*>") {
		return nil, errors.New("a site publishes to one subject; leave out the wildcard")
	}
	return &Link{broker: &publisher{target: target}, log: options.Log.With().Str("upstream", target.Subject).Logger()}, nil
}

// Ready says why the broker does not take messages, if so. A link over HTTP is always ready.
func (l *Link) Ready() error {
	if l.broker == nil {
		return nil
	}
	return l.broker.ready()
}

// SetToken sets the bearer token for each further message; empty for none.
func (l *Link) SetToken(token string) { l.token.Store(&token) }

// TakeCredentials uses the token and certificates of another link from now on, if that is to the same place.
func (l *Link) TakeCredentials(from *Link) {
	switch {
	case l.broker != nil && from.broker != nil:
		l.broker.target.TakeCredentials(from.broker.target)
	case l.url == from.url:
		l.token.Store(from.token.Load())
		l.client.Swap(from.client.Load()).CloseIdleConnections()
	}
}

// Forward sends the processor's deltas in the background. Call finish after
// closing the processor: it waits a moment for the last step to be delivered.
func (l *Link) Forward(processor *skyline.Processor) (finish func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done, complaints, failing := make(chan struct{}), web.Occasional(l.log), false
	peer := "the coordinator"
	if l.broker != nil {
		peer = "the broker"
	}
	report := func(err error) {
		if err != nil {
			complaints.Warn().Err(err).Msg(peer + " does not take the skyline; retrying")
		} else if failing {
			l.log.Info().Msg(peer + " takes the skyline again")
		}
		failing = err != nil
	}
	go func() {
		defer close(done)
		if l.broker != nil {
			l.broker.forward(ctx, processor, report)
		} else {
			processor.Forward(ctx, l.send, report)
		}
	}()
	return func() {
		defer time.AfterFunc(lastStepGrace, cancel).Stop()
		if <-done; failing {
			l.log.Warn().Msg(peer + " did not get the last step")
		}
		cancel()
	}
}

func (l *Link) send(ctx context.Context, message []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token := l.token.Load(); token != nil && *token != "" {
		request.Header.Set("Authorization", "Bearer "+*token)
	}
	response, err := l.client.Load().Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold secrets
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode != http.StatusOK {
		var refusal struct{ Error string }
		_ = json.Unmarshal(text, &refusal) // a proxy's page has no message of ours
		return nil, fmt.Errorf("status %d: %s", response.StatusCode, refusal.Error)
	}
	return text, err
}
