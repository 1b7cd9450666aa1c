package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/sinks/httpsink"
)

func jobAnswering(t *testing.T, answer func(records string) string) *httpsink.Sink {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if left, err := strconv.Atoi(r.Header.Get("Tidegate-Remaining-Ms")); err != nil || left <= 0 || left > 60_000 {
			t.Errorf("the headers are %v", r.Header)
		}
		records, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, answer(string(records)))
	}))
	t.Cleanup(server.Close)
	job, err := httpsink.New(server.URL, httpsink.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestResultsPassDownAChainEvenAtShutdown(t *testing.T) {
	got := new(recorder)
	score := jobAnswering(t, func(records string) string {
		return "[" + strings.TrimSuffix(strings.Repeat(`{"a":0,"score":1},`, strings.Count(records, "\n")), ",") + "]"
	})
	echo := jobAnswering(t, func(records string) string { return records + "{broken\n" })
	config := Config{Deadline: time.Minute, MaxInFlight: 1, Streams: []Stream{{Name: "scored"}, {Name: "echoed"}}, Lanes: []Lane{
		{Name: "store", From: []string{"echoed"}, Processor: got},
		{Name: "echo", From: []string{"scored"}, Processor: echo, Results: "echoed"},
		{Name: "score", Processor: score, Results: "scored", MergesResults: true},
	}}
	g := start(t, config)
	ingest(t, g, `{"id":1,"a":5} {"id":2}`)
	if err := g.Close(); err != nil || got.String() != `{"id":1,"a":0,"score":1}`+"\n"+`{"id":2,"a":0,"score":1}`+"\n" || g.Stats().Invalid == 0 {
		t.Errorf("got %s and %v", got, err)
	}

	config.Lanes[1].Results = DefaultStream
	wantParts(t, fmt.Sprint(config.Validate()), "loop (events → scored → events)")
	config.Lanes[0].Results = "scored"
	wantParts(t, fmt.Sprint(config.Validate()), "store gives no results")
}
