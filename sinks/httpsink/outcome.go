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

// statusError is what an answer means for its batch.
func statusError(reply *http.Response) error {
	code := reply.StatusCode
	switch {
	case code/100 == 2:
		return nil
	case code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500:
		err := fmt.Errorf("the job answered %s", statusText(code))
		if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
			err = fmt.Errorf("%w: %w", sinks.ErrBusy, err)
		}
		if wait := retryAfter(reply.Header.Get("Retry-After")); wait > 0 {
			return &sinks.RetryAfter{Wait: wait, Err: err}
		}
		return err
	case code == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: the job answered %s", sinks.ErrTooLarge, statusText(code))
	case code/100 == 3:
		return fmt.Errorf("%w: the job answered %s, and redirects are not followed: use the final URL", sinks.ErrRefused, statusText(code))
	default:
		return fmt.Errorf("%w: the job answered %s", sinks.ErrRefused, statusText(code))
	}
}

// statusText uses the standard phrase, since the job's own may echo the request.
func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}

// retryAfter reads seconds or a date. It is not positive if the header asks for no pause.
func retryAfter(header string) time.Duration {
	// On overflow ParseUint gives its largest value, which still fits a Duration.
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: it answered %s", errNoTunnel, statusText(reply.StatusCode))
	}
	return nil
}

// connectionError passes on only causes known to hold no secret: net/http quotes
// a malformed answer, which may be an echo of the request.
func connectionError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("no answer from the job: %w", ctx.Err())
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("no answer from the job: %w", cause)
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
