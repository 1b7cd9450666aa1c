package httpsink_test

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

func TestFormatsOverTLS(t *testing.T) {
	bodies := make(chan string, 10)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var reader io.Reader = r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			reader, _ = gzip.NewReader(r.Body)
		}
		body, _ := io.ReadAll(reader)
		bodies <- r.Header.Get("Content-Type") + string(body)
	}))
	defer server.Close()
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(server.Certificate())
	long := `{"a":"` + strings.Repeat("x", 100_000) + `"}`
	for format, want := range map[string][]string{
		"ndjson": {"application/x-ndjson{}\n" + long + "\n{}\n"},
		"array":  {"application/json[{}," + long + ",{}]"},
		"single": {"application/json{}", "application/json" + long, "application/json{}"},
	} {
		for _, packed := range []bool{false, true} {
			sink, err := httpsink.New(server.URL, httpsink.Options{Format: format, Gzip: packed, TLS: trust})
			if err != nil {
				t.Fatal(err)
			}
			err = errors.Join(sink.Process(t.Context(), batchOf("{}\n"+long+"\n", "", "{}\n")), sink.Close())
			var got []string
			for len(bodies) > 0 {
				got = append(got, <-bodies)
			}
			if err != nil || !slices.Equal(got, want) || (sink.MaxBatchRecords() == 1) != (format == "single") {
				t.Errorf("%s, gzip %t: got %.40q, %v", format, packed, got, err)
			}
		}
	}
	_, err := httpsink.New(server.URL, httpsink.Options{Format: "xml"})
	wantError(t, err, "--sink-format")
}

func TestOneRefusalDoesNotShedOtherRecords(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > int64(len("{}")) {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	sink, err := httpsink.New(server.URL, httpsink.Options{Format: "single"})
	if err != nil {
		t.Fatal(err)
	}
	err = sink.Process(t.Context(), batchOf("{}\n{\"a\":1}\n{}\n"))
	if failed, _ := errors.AsType[sinks.Partial](err); len(failed) != 1 || !errors.Is(failed[1], sinks.ErrRefused) {
		t.Errorf("got %v, want only the second record refused", err)
	}
}
