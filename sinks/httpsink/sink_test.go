package httpsink_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

const secret = "s3cret"

func batchOf(runs ...string) *ringbuf.Batch {
	batch := &ringbuf.Batch{}
	for _, lines := range runs {
		batch.Runs = append(batch.Runs, ringbuf.Run{Lines: []byte(lines), Count: strings.Count(lines, "\n")})
	}
	return batch
}

func serve(t *testing.T, job http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(job)
	t.Cleanup(server.Close)
	return server
}

// sinkFor puts a secret in every part of the URL that may hold one.
func sinkFor(t *testing.T, serverURL string, header http.Header) *httpsink.Sink {
	t.Helper()
	url := strings.Replace(serverURL, "://", "://user:"+secret+"@", 1) + "/" + secret + "?key=" + secret
	sink, err := httpsink.New(url, httpsink.Options{Header: header})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.Close() })
	return sink
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want an error with %q and no secret", err, text)
	}
}

func TestRequest(t *testing.T) {
	runs := []string{"{}\n", strings.Repeat("{\"a\":1}\n", 20_000), "{\"b\":2}\n"}
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) != strings.Join(runs, "") || r.ContentLength != int64(len(body)) {
			t.Errorf("wrong body: %d bytes, Content-Length %d", len(body), r.ContentLength)
		}
		user, password, _ := r.BasicAuth()
		got := fmt.Sprintln(r.Method, r.Host, r.URL, user, password, r.Header["Content-Type"], r.Header["X-Tag"], r.Header["Idempotency-Key"] != nil)
		if want := "POST job.test /s3cret?key=s3cret user s3cret [application/x-ndjson] [a b] true\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	})
	sink := sinkFor(t, server.URL, http.Header{"host": {"job.test"}, "x-tag": {"a", "b"}})
	if err := sink.Process(t.Context(), batchOf(runs...)); err != nil {
		t.Fatal(err)
	}
}

func TestHeadersReplaceDefaults(t *testing.T) {
	header := http.Header{"Authorization": {"Bearer x"}, "Content-Type": {"text/plain"}}
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		for name, want := range header {
			if got := r.Header[name]; len(got) != 1 || got[0] != want[0] {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
	})
	if err := sinkFor(t, server.URL, header).Process(t.Context(), batchOf("{}\n")); err != nil {
		t.Fatal(err)
	}
}

func TestStatuses(t *testing.T) {
	for want, codes := range map[string][]int{
		"confirmed": {200, 202, 204}, "retry": {408, 429, 500, 503}, "too large": {413}, "refused": {400, 409, 422},
		"unavailable": {301, 302, 307, 401, 403, 404, 405, 407},
	} {
		for _, code := range codes {
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Location", r.URL.String())
				http.Error(w, r.URL.String(), code)
			})
			err := sinkFor(t, server.URL, nil).Process(t.Context(), batchOf("{}\n"))
			got := "retry"
			switch {
			case err == nil:
				got = "confirmed"
			case errors.Is(err, sinks.ErrRefused):
				got = "refused"
			case errors.Is(err, sinks.ErrUnavailable):
				got = "unavailable"
			case errors.Is(err, sinks.ErrTooLarge):
				got = "too large"
			}
			if got != want {
				t.Errorf("%d: %s (%v), want %s", code, got, err, want)
			}
			if code >= 300 {
				wantError(t, err, fmt.Sprint(code))
			}
			if code/100 == 3 {
				wantError(t, err, "final URL")
			}
		}
	}
}

func TestRetryAfter(t *testing.T) {
	date := func(ahead time.Duration) string { return time.Now().Add(ahead).UTC().Format(http.TimeFormat) }
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, date(time.Hour): time.Hour, "99999999999999999999": (1<<32 - 1) * time.Second,
		"": 0, "0": 0, "-5": 0, "soon": 0, date(-time.Hour): 0,
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		err := sinkFor(t, server.URL, nil).Process(t.Context(), batchOf("{}\n"))
		wantError(t, err, "429")
		pause, ok := errors.AsType[*sinks.RetryAfter](err)
		if ok != (want > 0) || ok && pause.Wait.Round(time.Minute) != want.Round(time.Minute) {
			t.Errorf("Retry-After %q gave %#v, want %v", header, err, want)
		}
	}
}

func TestConnectionErrorsNameTheCauseAndNoSecret(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n\r\n", r.URL)
			_ = conn.Close()
		}
	})
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	stopped := serve(t, http.NotFound)
	stopped.Close()
	for url, text := range map[string]string{
		echo.URL: "no valid HTTP", strings.Replace(echo.URL, "http", "https", 1): "does not speak TLS",
		untrusted.URL: "certificate", stopped.URL: "refused",
	} {
		err := sinkFor(t, url, nil).Process(t.Context(), batchOf("{}\n"))
		wantError(t, err, text)
		if errors.Is(err, sinks.ErrRefused) {
			t.Errorf("%v is not retried", err)
		}
	}
}

func TestNewRejectsBadSettings(t *testing.T) {
	for url, text := range map[string]string{
		"": "http://", "ftp://job.test/s3cret": "http://", "http:///s3cret": "no host", "http://u:s3cret@:80": "no host",
		"http://u:s3cret/@job.test": "malformed", "http://job.test/s3cret%zz": "malformed",
		"http://job.test:70000/s3cret": "port", "http://job.test/?a=s3cret b": "%20",
	} {
		_, err := httpsink.New(url, httpsink.Options{})
		wantError(t, err, text)
	}
	for text, header := range map[string]http.Header{
		"header name": {"Authorization Bearer s3cret": {""}}, "X-Key": {"x-key": {"s3cret\n"}},
		"Host": {"Host": {"job.test/s3cret"}}, "Content-Length": {"content-length": {"5"}},
	} {
		_, err := httpsink.New("http://job.test", httpsink.Options{Header: header})
		wantError(t, err, text)
	}
}

// The race detector sees a late read of the batch.
func TestBatchIsLeftAloneAfterTheCall(t *testing.T) {
	for _, ending := range []string{"early answer", "cancelled"} {
		ctx, cancel := context.WithCancel(t.Context())
		returned, read := make(chan struct{}), make(chan []byte, 1)
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if ending == "cancelled" {
				cancel()
			} else {
				_ = http.NewResponseController(w).EnableFullDuplex()
				w.Header().Set("Content-Length", "0")
				w.WriteHeader(http.StatusServiceUnavailable)
				_ = http.NewResponseController(w).Flush()
			}
			<-returned
			body, _ := io.ReadAll(r.Body)
			read <- body
		})
		batch := batchOf(strings.Repeat("{}\n", 5<<20))
		err := sinkFor(t, server.URL, nil).Process(ctx, batch)
		clear(batch.Runs[0].Lines)
		clear(batch.Runs)
		close(returned)
		if err == nil || errors.Is(err, context.Canceled) != (ending == "cancelled") {
			t.Errorf("%s: %v", ending, err)
		}
		if strings.Contains(string(<-read), "\x00") {
			t.Errorf("%s: reused memory was sent", ending)
		}
		cancel()
	}
}

func TestPooledConnections(t *testing.T) {
	const calls = 20
	var overlapping sync.WaitGroup
	var hangUpsLeft, delivered atomic.Int32
	var clients sync.Map
	var pooled atomic.Bool
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !pooled.Load() {
			clients.Store(r.RemoteAddr, true)
			overlapping.Done()
			overlapping.Wait()
			return
		}
		if _, known := clients.Load(r.RemoteAddr); !known {
			t.Error("a new connection while idle ones are left")
		}
		if hangUpsLeft.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		}
		if string(body) == "{}\n" {
			delivered.Add(1)
		}
	})
	sink := sinkFor(t, server.URL, nil)
	var callers sync.WaitGroup
	overlapping.Add(calls)
	for range calls {
		callers.Go(func() {
			if err := sink.Process(t.Context(), batchOf("{}\n")); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	pooled.Store(true)

	hangUpsLeft.Store(1)
	if err := sink.Process(t.Context(), batchOf("{}\n")); err != nil || delivered.Load() != 1 {
		t.Errorf("after a stale connection: %v, %d delivered", err, delivered.Load())
	}
	hangUpsLeft.Store(calls)
	wantError(t, sink.Process(t.Context(), batchOf("{}\n")), "closed the connection")
	if tries := calls - hangUpsLeft.Load(); tries != 3 {
		t.Errorf("a batch that the job hangs up on was sent %d times, want 3", tries)
	}
}

func TestEndlessReplyIsCutOff(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := sinkFor(t, server.URL, nil).Process(ctx, batchOf("{}\n")); err != nil || ctx.Err() != nil {
		t.Errorf("error %v, context %v", err, ctx.Err())
	}
}

func TestIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6 loopback:", err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
	server.Start()
	defer server.Close()
	wantError(t, sinkFor(t, server.URL, nil).Process(t.Context(), batchOf("{}\n")), "404")
}
