package opensearch

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

func TestEachItemCounts(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, password, _ := r.BasicAuth(); password != "p@ss" || !strings.HasPrefix(string(body), `{"index":{"_index":"a-2024.01","_id":"7"}}`+"\n") {
			t.Errorf("got %s", body)
		}
		_, _ = io.WriteString(w, `{"items":[{"index":{"status":201}},{"index":{"status":400}},{"index":{"status":429}},
			{"index":{"status":429,"error":{"type":"cluster_block_exception"}}},{"index":{"status":403}},{"create":{"status":409}}]}`)
	}))
	defer server.Close()
	options := httpsink.Options{TLS: server.Client().Transport.(*http.Transport).TLSClientConfig, TimeField: "t"}
	s, err := New(strings.Replace(server.URL, "https://", "opensearch+tls://u:p%40ss@", 1)+"/a-%Y.%m", Options{options, "id"})
	if err != nil {
		t.Fatal(err)
	}
	process := func(count int) error {
		return s.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(strings.Repeat(`{"id":7,"t":"2024-01-31"}`+"\n", count)), Count: count}}})
	}
	failed, _ := errors.AsType[sinks.Partial](process(6))
	for i, want := range []error{nil, sinks.ErrRefused, sinks.ErrBusy, sinks.ErrUnavailable, sinks.ErrDenied, nil} {
		if !errors.Is(failed[i], want) {
			t.Errorf("item %d: %v", i, failed[i])
		}
	}
	if err := process(7); !errors.Is(err, sinks.ErrNoAnswer) {
		t.Errorf("with an item missing: %v", err)
	}
}
