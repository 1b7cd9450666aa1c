package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

var crashRounds = flag.Int("crash-rounds", 4, "how often the crash tests kill the gateway")

const crashBatch = 40

// streamOf is the stream that a record goes to, among so many.
func streamOf(id int64, streams []string) string { return streams[int(id/crashBatch)%len(streams)] }

// sendUntilItDies posts numbered records to the streams in turn, from three connections, kills the gateway
// after some requests, and returns the numbers that were acknowledged.
func sendUntilItDies(s *server, nextID *atomic.Int64, requests int, record func(id int64) string, streams ...string) (acknowledged []int64) {
	var mu sync.Mutex
	var senders sync.WaitGroup
	for range 3 {
		senders.Go(func() {
			for {
				var body strings.Builder
				last := nextID.Add(crashBatch)
				for id := last - crashBatch; id < last; id++ {
					body.WriteString(record(id))
				}
				response, err := http.Post("http://"+s.HTTP+"/v1/ingest/"+streamOf(last-1, streams), "", strings.NewReader(body.String()))
				if err != nil {
					return
				}
				response.Body.Close()
				mu.Lock()
				for id := last - crashBatch; id < last && response.StatusCode == http.StatusAccepted; id++ {
					acknowledged = append(acknowledged, id)
				}
				if requests--; requests == 0 {
					_ = s.cmd.Process.Kill()
				}
				mu.Unlock()
			}
		})
	}
	senders.Wait()
	_ = s.cmd.Wait()
	return acknowledged
}

func TestNothingAcknowledgedIsLostToKill(t *testing.T) {
	type delivery struct {
		path string
		id   int64
	}
	var got sync.Map
	job := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		count := 0
		for lines := bufio.NewScanner(r.Body); lines.Scan(); count++ {
			var record struct{ ID *int64 }
			if json.Unmarshal(lines.Bytes(), &record) == nil {
				got.Store(delivery{r.URL.Path, *record.ID}, true)
			}
		}
		time.Sleep(time.Duration(count) * 100 * time.Microsecond) // slower than the senders
	}))
	defer job.Close()
	t.Setenv("JOB", job.URL)
	streams := []string{"events", "audit", "logs"}
	args := []string{"--data-dir", t.TempDir(), "--deadline", "50ms", "--recovery-time", "500ms", "--max-disk", "192MiB", "--config", writeFile(t, "tidegate.yaml", `
stream: [audit, logs]
sink:
  - {to: '${JOB}/events', overflow: spool}
  - {to: '${JOB}/audit', from: audit, overflow: reject, deadline: 1s}
  - {to: '${JOB}/logs', from: logs}
  - {to: '${JOB}/tenth', from: [logs, events, audit], where: id % 10 = 0, overflow: spool}
`)}

	random := rand.New(rand.NewPCG(1, 1))
	var nextID atomic.Int64
	var acknowledged []int64
	for range *crashRounds {
		record := func(id int64) string { return fmt.Sprintf(`{"id":%d}`+"\n", id) }
		acknowledged = append(acknowledged, sendUntilItDies(serve(t, args...), &nextID, 1+random.IntN(400), record, streams...)...)
	}
	last := serve(t, args...)
	eventually(t, "nothing is pending", func() bool {
		return !slices.ContainsFunc(last.stats(t).Lanes, func(l stats.Lane) bool { return l.Pending > 0 })
	})
	var missedLogs uint64
	for _, id := range acknowledged {
		stream := streamOf(id, streams)
		_, delivered := got.Load(delivery{"/" + stream, id})
		if _, inTenth := got.Load(delivery{"/tenth", id}); inTenth != (id%10 == 0) || !delivered && stream != "logs" {
			t.Fatalf("record %d of %s was acknowledged and never delivered, or passed the wrong condition", id, stream)
		}
		if !delivered {
			missedLogs++
		}
	}
	s := last.stats(t)
	for i, lane := range s.Lanes[:len(streams)] {
		if shed := lane.Received - lane.Processed; lane.Received != s.Streams[i].Received || streams[i] != "logs" && shed > 0 || streams[i] == "logs" && shed < missedLogs {
			t.Errorf("stream %+v, and its lane %+v", s.Streams[i], lane)
		}
	}
	if tenth := s.Lanes[len(streams)]; 10*tenth.Processed != s.Received || tenth.Filtered != 9*tenth.Processed || s.Received < uint64(len(acknowledged)) || s.Received > uint64(nextID.Load()) {
		t.Errorf("%d were acknowledged and %d received, but %+v", len(acknowledged), s.Received, tenth)
	}
	t.Logf("%d acknowledged, %d received", len(acknowledged), s.Received)
}

func TestResultsCountEachRecordOnceAcrossKills(t *testing.T) {
	dir := t.TempDir()
	args := func(dimensions string) []string {
		return []string{"--data-dir", dir, "--overflow", "spool", "--recovery-time", "300ms", "--time", "t", "--skyline", dimensions, "--window", "48h", "--step", "24h"}
	}
	first := serve(t, args("id max, cost min")...)
	const sql = `SELECT count(*) AS n, count(DISTINCT id) AS ids, max(id) AS last FROM events [RANGE 1d]`
	if status, answer := first.request(t, "POST", "/v1/queries", `{"name":"all","sql":"`+sql+`"}`); status != http.StatusCreated {
		t.Fatal(answer)
	}

	var nextID atomic.Int64
	record := func(id int64) string { return fmt.Sprintf(`{"id":%d,"t":0,"cost":%d}`+"\n", id, min(id, 1)) }
	acknowledged := len(sendUntilItDies(first, &nextID, 200, record, "events"))
	for round := range min(*crashRounds, 10) {
		acknowledged += len(sendUntilItDies(serve(t, args("id max, cost min")...), &nextID, 50+100*(round%3), record, "events"))
	}
	serve(t, args("id max, cost min")...).stop(t) // a clean stop must not close the windows either

	_, message, code := run(t, "", append([]string{"serve", "--http", "127.0.0.1:0", "--tcp", "off"}, args("id min, cost min")...)...)
	if code != exitUsage || !strings.Contains(message, "id min") || !strings.Contains(message, "id max") {
		t.Errorf("other settings give exit code %d: %s", code, message)
	}

	s := serve(t, args("id max, cost min")...)
	total := s.stats(t).Received
	s.post(t, fmt.Sprintf(`{"id":%d,"t":1,"cost":5} {"id":0,"t":86400,"cost":0}`, nextID.Load()))
	s.waitFor(t, "/v1/queries/all/results", fmt.Sprintf(`"n":%d,"ids":%[1]d,"last":%d}`, total+1, nextID.Load()))
	s.waitFor(t, "/v1/skyline", `{"end":86400,"exact":true`, `{"id":0,"t":0,"cost":0}`, `"cost":5}`)
	if _, skyline := s.request(t, "GET", "/v1/skyline", ""); total < uint64(acknowledged) || strings.Count(skyline, "cost") != 3 {
		t.Errorf("of %d acknowledged, %d were received; the skyline is %s", acknowledged, total, skyline)
	}
}
