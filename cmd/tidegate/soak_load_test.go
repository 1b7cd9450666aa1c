package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// load swings between 200 and 5,000 records a second, and takes each way in by turns.
func (s *soakSite) load(end time.Time) {
	const step, period = 50 * time.Millisecond, 10 * time.Second
	random := rand.New(rand.NewPCG(1, 2))
	ways := []func(lines string) (taken bool){s.sendHTTP, s.sendTCP, s.sendNATS, s.sendKafka}
	for turn, pace := 0, time.Tick(step); time.Now().Before(end); turn++ {
		now := <-pace
		rate := 2600 + 2400*math.Sin(2*math.Pi*float64(now.UnixNano()%int64(period))/float64(period))
		count := int(rate * step.Seconds())
		var lines strings.Builder
		for range count {
			level, tenant := "info", random.IntN(20)
			if random.IntN(50) == 0 {
				level = "error"
			}
			if random.IntN(100) == 0 { // keys and groups keep coming and going
				tenant = random.Int()
			}
			fmt.Fprintf(&lines, `{"ts":%.3f,"level":%q,"tenant":"t%d","ms":%.2f,"size":%d}`+"\n",
				float64(now.UnixMilli())/1000, level, tenant, random.ExpFloat64()*20, random.IntN(100_000))
		}
		if ways[turn%len(ways)](lines.String()) {
			s.sent += uint64(count)
		}
		if turn%20 == 0 {
			s.sendOtherForms()
		}
	}
}

func (s *soakSite) sendHTTP(lines string) bool {
	taken, _ := s.call("POST", "/v1/ingest", lines+"no record\n")
	return taken
}

func (s *soakSite) sendTCP(lines string) bool {
	conn, err := tls.Dial("tcp", s.TCP, s.secure)
	if err == nil {
		defer conn.Close()
		_, err = io.WriteString(conn, soakToken+"\n"+lines)
	}
	return s.succeeded(err)
}

func (s *soakSite) sendNATS(lines string) bool {
	_, err := s.streams.Publish(s.b.Context(), "in."+s.name, []byte(lines))
	return s.succeeded(err)
}

func (s *soakSite) sendKafka(lines string) bool {
	return s.succeeded(s.topics.ProduceSync(s.b.Context(), &kgo.Record{Topic: s.name, Value: []byte(lines)}).FirstErr())
}

func (s *soakSite) succeeded(err error) bool {
	if err != nil {
		s.b.Error(err)
	}
	return err == nil
}

func (s *soakSite) sendOtherForms() {
	for path, record := range map[string]string{
		"/v1/logs":              `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}]}`,
		"/write":                "cpu,host=a ms=1.5",
		"/v1/ingest?format=csv": "tenant,ms\nt1,2\n",
	} {
		if taken, _ := s.call("POST", path, record); taken {
			s.sent++
		}
	}
}

// operate does what people do: watch the dashboard, try queries, hang up on event streams, and reload.
func (s *soakSite) operate(end time.Time) {
	for time.Now().Before(end) {
		s.call("POST", "/v1/queries", `{"name":"try","sql":"SELECT level, count(*) AS n FROM events [RANGE 1s] GROUP BY level"}`)
		changes := s.open("GET", "/v1/skyline/changes", "", http.Header{})
		results := s.open("GET", "/v1/queries/try/results", "", http.Header{"Accept": {"text/event-stream"}})
		if changes == nil || results == nil {
			return
		}
		for range 10 {
			for _, path := range []string{"/", "/v1/window", "/dashboard/latest", "/dashboard/skyline", "/v1/queries/slow/results?limit=50"} {
				s.call("GET", path, "")
			}
			s.coordinator.call("GET", "/v1/skyline", "")
			time.Sleep(500 * time.Millisecond)
		}
		_, _ = changes.Body.Close(), results.Body.Close()
		s.call("DELETE", "/v1/queries/try", "")
		s.succeeded(s.cmd.Process.Signal(syscall.SIGHUP))
	}
}
