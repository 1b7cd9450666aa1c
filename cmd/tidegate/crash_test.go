package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var crashRounds = flag.Int("crash-rounds", 4, "how often the crash tests kill the gateway")

// sendUntilItDies posts numbered records from three connections, kills the gateway
// after some requests, and returns the numbers that were acknowledged.
func sendUntilItDies(s *server, nextID *atomic.Int64, requests int, record func(id int64) string) (acknowledged []int64) {
	const batch = 40
	var mu sync.Mutex
	var senders sync.WaitGroup
	for range 3 {
		senders.Go(func() {
			for {
				var body strings.Builder
				last := nextID.Add(batch)
				for id := last - batch; id < last; id++ {
					body.WriteString(record(id))
				}
				response, err := http.Post("http://"+s.HTTP+"/v1/ingest", "", strings.NewReader(body.String()))
				if err != nil {
					return
				}
				response.Body.Close()
				mu.Lock()
				for id := last - batch; id < last && response.StatusCode == http.StatusAccepted; id++ {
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
	var got sync.Map
	job := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		count := 0
		for lines := bufio.NewScanner(r.Body); lines.Scan(); count++ {
			var record struct{ ID *int64 }
			if json.Unmarshal(lines.Bytes(), &record) == nil {
				got.Store(*record.ID, true)
			}
		}
		time.Sleep(time.Duration(count) * 100 * time.Microsecond) // slower than the senders
	}))
	defer job.Close()
	args := []string{"--data-dir", t.TempDir(), "--overflow", "spool", "--deadline", "50ms", "--recovery-time", "500ms", "--max-disk", "64MiB", "--sink", job.URL}

	random := rand.New(rand.NewPCG(1, 1))
	var nextID atomic.Int64
	var acknowledged []int64
	for range *crashRounds {
		record := func(id int64) string { return fmt.Sprintf(`{"id":%d}`+"\n", id) }
		acknowledged = append(acknowledged, sendUntilItDies(serve(t, args...), &nextID, 1+random.IntN(400), record)...)
	}
	lane := serve(t, args...).settle(t)
	for _, id := range acknowledged {
		if _, ok := got.Load(id); !ok {
			t.Fatalf("record %d was acknowledged and never delivered", id)
		}
	}
	if lane.Processed != lane.Received || lane.Received < uint64(len(acknowledged)) || lane.Received > uint64(nextID.Load()) {
		t.Errorf("%d were acknowledged, but %+v", len(acknowledged), lane)
	}
	t.Logf("%d acknowledged, %d processed, %d late", len(acknowledged), lane.Processed, lane.Late)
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
	acknowledged := len(sendUntilItDies(first, &nextID, 200, record))
	for round := range min(*crashRounds, 10) {
		acknowledged += len(sendUntilItDies(serve(t, args("id max, cost min")...), &nextID, 50+100*(round%3), record))
	}
	serve(t, args("id max, cost min")...).stop(t) // a clean stop must not close the windows either

	_, message, code := run(t, "", append([]string{"serve", "--http", "127.0.0.1:0", "--tcp", "off"}, args("id min, cost min")...)...)
	if code != 1 || !strings.Contains(message, "id min") || !strings.Contains(message, "id max") {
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
