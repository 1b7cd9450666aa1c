package loadgen

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type transportFunc func(lines []byte, count int)

func (f transportFunc) send(lines []byte, count int) error {
	f(lines, count)
	return nil
}

func (transportFunc) finish() (int, error) { return 0, nil }

func TestSendingFollowsTheScheduleAndNamesTheBottleneck(t *testing.T) {
	for bottleneck, cost := range map[string]struct{ record, write time.Duration }{
		"none": {}, "sender": {record: 2 * ms}, "receiver": {write: 300 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, sent := time.Now(), 0
			to := transportFunc(func(_ []byte, count int) {
				if sent += count; time.Since(start) < time.Duration(sent)*ms {
					t.Errorf("record %d left early, at %v", sent, time.Since(start))
				}
				time.Sleep(cost.write)
			})
			report, err := sendOver(t.Context(), to, Sending{Load: Steps{{time.Second, 1000}}, Payload: func(dst []byte, _ int) []byte {
				time.Sleep(cost.record)
				return dst
			}})
			if err != nil || report.Bottleneck != bottleneck || report.Sent != 1000 || report.OfferedRate != 1000 {
				t.Errorf("want bottleneck %s: %+v, error %v", bottleneck, report, err)
			}
		})
	}
}

func TestHTTPDoesNotWaitForAnswers(t *testing.T) {
	const records = 20
	var seen atomic.Int64
	all, allArrived := context.WithCancel(t.Context())
	job := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if seen.Add(int64(strings.Count(string(body), `{"mine":1}`))) == records {
			allArrived()
		}
		<-all.Done()
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer job.Close()
	defer allArrived()
	payload, err := ReadPayload(strings.NewReader(`[{"mine":1}]`))
	if err != nil {
		t.Fatal(err)
	}
	report, err := Send(t.Context(), Sending{To: job.URL, Load: Steps{{100 * ms, 10 * records}}, Payload: payload})
	if err != nil || seen.Load() != records || report.Failed != records || !strings.Contains(report.FirstError, "429") {
		t.Errorf("the job saw %d records; report %+v, error %v", seen.Load(), report, err)
	}
}

func TestLiveAccountsForEveryRecord(t *testing.T) {
	s := testScenario(Steps{{200 * ms, 2000}}, Adaptive)
	s.Deadline = time.Minute
	if result, err := Live(t.Context(), s, LiveOptions{}); err != nil || result.OnTime != 400 || !result.Live {
		t.Errorf("result %+v, error %v", result, err)
	}
}
