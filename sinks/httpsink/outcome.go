package httpsink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks"
)

var (
	errHungUp   = errors.New("the job closed the connection without an answer")
	errNoTunnel = errors.New("the proxy opened no tunnel to the job")
)

// statusError is what an answer other than 2xx means for its batch.
func statusError(reply *http.Response) error {
	code, wait := reply.StatusCode, retryAfter(reply.Header)
	err := fmt.Errorf("the job answered %s", statusText(code))
	switch code {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		err = fmt.Errorf("%w: %w", sinks.ErrBusy, err)
	case http.StatusRequestEntityTooLarge:
		if reply.Header.Get("Retry-After") == "" {
			return fmt.Errorf("%w: %w", sinks.ErrTooLarge, err)
		}
		err = fmt.Errorf("%w: %w", sinks.ErrBusy, err)
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		err = fmt.Errorf("%w: %w: check the URL", sinks.ErrUnavailable, err)
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		err = fmt.Errorf("%w: %w", sinks.ErrNoAnswer, err)
	case http.StatusRequestTimeout:
	default:
		if isDenial(code) {
			err = fmt.Errorf("%w: %w: check the credentials", sinks.ErrDenied, err)
		} else if code/100 == 4 {
			return fmt.Errorf("%w: %w", sinks.ErrRefused, err)
		}
		if code < http.StatusBadRequest {
			err = fmt.Errorf("%w: %w, and redirects are not followed: use the final URL", sinks.ErrUnavailable, err)
		}
	}
	if wait > 0 {
		return &sinks.RetryAfter{Wait: wait, Err: err}
	}
	return err
}

func isDenial(code int) bool {
	return code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusProxyAuthRequired
}

// statusText uses the standard phrase, since the job's own may echo the request.
func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}

// retryAfter reads seconds or a date. It is not positive if the header asks for no pause.
func retryAfter(answer http.Header) time.Duration {
	header := answer.Get("Retry-After")
	// On overflow ParseUint gives its largest value, which still fits a Duration.
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(header)
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(answer.Get("Date")); err == nil { // the job's clock may differ from ours
		return date.Sub(now)
	}
	return time.Until(date)
}

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: it answered %s", errNoTunnel, statusText(reply.StatusCode))
	}
	return nil
}

// connectionError says whether the job can have seen the batch.
func connectionError(ctx context.Context, err error, connected bool) error {
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" { // under TLS 1.3, it follows the handshake
		return fmt.Errorf("%w: %w: check --client-cert", sinks.ErrDenied, alert)
	}
	if connected {
		return fmt.Errorf("%w: %w", sinks.ErrNoAnswer, safeCause(ctx, err))
	}
	return fmt.Errorf("%w: %w", sinks.ErrUnavailable, safeCause(ctx, err))
}

// safeCause passes on only causes known to hold no secret: net/http quotes
// a malformed answer, which may be an echo of the request.
func safeCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the job's certificate is not accepted: %w", cause)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return errors.New("the job does not speak TLS: try http:// in place of https://")
	}
	if cause, ok := errors.AsType[net.Error](err); ok && cause.Timeout() {
		return errors.New("connecting to the job timed out")
	}
	switch {
	case errors.Is(err, errNoTunnel):
		return err
	case errors.Is(err, errHungUp), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errHungUp
	default:
		return errors.New("no valid HTTP answer from the job: check its log, and the URL's scheme and port")
	}
}
