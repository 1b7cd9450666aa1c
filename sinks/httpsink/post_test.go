package httpsink_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func TestTheSameRecordsHaveTheSameKey(t *testing.T) {
	keys := make(chan string, 1)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { keys <- r.Header.Get("Idempotency-Key") })
	keyOf := func(sink sinks.Processor, runs ...ringbuf.Run) string {
		if err := sink.Process(t.Context(), &ringbuf.Batch{Runs: runs}); err != nil {
			t.Fatal(err)
		}
		return <-keys
	}
	sink, whole := sinkFor(t, server.URL, nil), ringbuf.Run{Lines: []byte("{}\n{}\n"), Count: 2, Seq: 7}
	head, tail := whole.Cut(1)
	key := keyOf(sink, whole)
	if again := keyOf(sink, head, tail); again != key {
		t.Errorf("the key was %s, and is %s for the retry", key, again)
	}
	if keyOf(sink, head) == key || keyOf(sink, tail) == key || keyOf(sinkFor(t, server.URL, nil), whole) == key {
		t.Error("other records have the same key")
	}
}

func TestTheStatusConfirmsThoughTheBodyNeverEnds(t *testing.T) {
	returned := make(chan struct{})
	defer close(returned)
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-returned
	})
	if err := sinkFor(t, server.URL, nil).Process(t.Context(), batchOf("{}\n")); err != nil {
		t.Error(err)
	}
}

func TestADatedRetryAfterIsOnTheJobsClock(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
		w.Header().Set("Retry-After", "Mon, 01 Jan 2001 00:00:03 GMT")
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	})
	err := sinkFor(t, server.URL, nil).Process(t.Context(), batchOf("{}\n"))
	if retry, ok := errors.AsType[*sinks.RetryAfter](err); !ok || retry.Wait != 3*time.Second || !errors.Is(err, sinks.ErrBusy) {
		t.Errorf("got %#v, want a busy job and a pause of 3 s", err)
	}
}

func TestNewHeadersAreTakenOnlyForTheSameURL(t *testing.T) {
	tokens := make(chan string, 1)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { tokens <- r.Header.Get("X-Token") })
	sink := sinkFor(t, server.URL, http.Header{"X-Token": {"old"}})
	sink.TakeCredentials(sinkFor(t, server.URL, http.Header{"X-Token": {"new"}}))
	sink.TakeCredentials(sinkFor(t, server.URL+"/other", http.Header{"X-Token": {"another's"}}))
	if err := sink.Process(t.Context(), batchOf("{}\n")); err != nil {
		t.Fatal(err)
	}
	if got := <-tokens; got != "new" {
		t.Errorf("the job got %q", got)
	}
}

func TestTheJobsAnswerIsQuotedWithoutSecrets(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("no column\n\x1bx ", r.URL, r.Header, url.QueryEscape(r.Header.Get("X-Key")), ` h3ader\/value `, path.Base(r.URL.Path), password, strings.Repeat(" é", 5000)), http.StatusBadRequest)
	})
	err := sinkFor(t, server.URL, http.Header{"X-Key": {"Token h3ader/value"}}).Process(t.Context(), batchOf("{}\n"))
	quoted, _ := errors.AsType[*sinks.Quoted](err)
	if quoted == nil || !strings.HasPrefix(quoted.Answer, "no column x") || len(quoted.Answer) > 1024 || strings.Contains(err.Error(), "column") {
		t.Fatalf("got %+v", quoted)
	}
	for _, part := range []string{secret, "h3ader", "dXNlcj"} {
		if strings.Contains(quoted.Answer, part) {
			t.Errorf("%s is in %s", part, quoted.Answer)
		}
	}
}
