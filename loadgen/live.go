package loadgen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

// LiveOptions are the extras of a live run. Each may be zero.
type LiveOptions struct {
	HTTPAddr string                // where the gateway serves its routes and its dashboard
	Started  func(httpAddr string) // hears the address once it is open
	Watch    func(Moment)          // sees each moment
	Payload  Payload               // replaces the synthetic records of a scenario without rules
	Lanes    []gateway.Lane        // beside the job's; the result does not cover them
}

// Live runs a scenario in real time: a sender, a gateway and a job, joined over
// loopback. If ctx ends, the result covers the load so far.
func Live(ctx context.Context, s Scenario, options LiveOptions) (Result, error) {
	if err := s.Validate(); err != nil {
		return Result{}, err
	}
	if !s.Policy.RunsLive() {
		return Result{}, fmt.Errorf("the policy %s can only be simulated", s.Policy)
	}
	marks := newMarks(s)
	if marks.rules.Reject {
		return Result{}, errors.New("--overflow reject can only be simulated, since TCP would hold the load back instead of refusing it")
	}
	if s.Forecast != "" {
		return Result{}, errors.New("--forecast can only be simulated; leave out --live")
	}
	start := time.Now()
	job := httptest.NewServer(&liveJob{workers: newWorkers(s), start: start})
	defer job.Close()
	sink, err := httpsink.New(job.URL, httpsink.Options{})
	if err != nil {
		return Result{}, err
	}
	ages := &agedSink{Sink: sink, marks: marks, scenario: s, start: start}
	g, err := gateway.Start(gateway.Config{
		Log:      zerolog.Nop(),
		HTTPAddr: options.HTTPAddr, TCPAddr: "127.0.0.1:0", Deadline: s.Deadline, Policy: ratecontrol.Policy(s.Policy), MaxInFlight: s.MaxInFlight,
		Lanes: append([]gateway.Lane{marks.rules.forLane(gateway.Lane{Name: "job", Processor: ages})}, options.Lanes...),
	})
	if err != nil {
		return Result{}, err
	}
	if options.Started != nil {
		options.Started(g.HTTPAddr())
	}
	if options.Payload == nil || marks.rules.Any() {
		options.Payload = marks.payload()
	}

	var moments timeline
	var watcher sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	watcher.Go(func() {
		every := min(max(s.Load.Length()/timelineMoments, 50*time.Millisecond), 250*time.Millisecond)
		for sleep(watching, every); watching.Err() == nil; sleep(watching, every) {
			if m := moments.add(momentOf(g.Stats().Lanes[0], time.Since(start), ages.takeOldest())); options.Watch != nil {
				options.Watch(m)
			}
		}
	})
	_, err = Send(ctx, Sending{To: "tcp://" + g.TCPAddr(), Load: s.Load, Payload: options.Payload})
	stopWatching()
	watcher.Wait()
	err = errors.Join(err, g.Close())

	lane := g.Stats().Lanes[0]
	result := s.result(int(lane.Received), int(lane.Processed), ages.late)
	marks.fill(&result, 0)
	result.Live, result.timeline = true, moments
	return result, err
}

func momentOf(lane stats.Lane, at, oldestAge time.Duration) Moment {
	return Moment{
		At: at, PredictedRate: lane.PredictedRate, Zones: lane.Zones, OldestAge: oldestAge,
		Received: lane.Received, Processed: lane.Processed, Late: lane.Late, Shed: lane.Received - lane.Processed - lane.Pending,
	}
}

// liveJob answers each request when the model says that it is done.
type liveJob struct {
	mu      sync.Mutex
	workers *workers
	start   time.Time
}

func (j *liveJob) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	j.mu.Lock()
	done, status := j.workers.book(time.Since(j.start), bytes.Count(body, []byte("\n")), len(body))
	j.mu.Unlock()
	sleep(r.Context(), done-time.Since(j.start))
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", fmt.Sprint(quotaPause.Seconds()))
	}
	w.WriteHeader(status)
}

// agedSink notes the ages and weights of the records that it has delivered.
type agedSink struct {
	*httpsink.Sink
	scenario Scenario
	start    time.Time

	mu     sync.Mutex
	oldest time.Duration
	marks  *marks
	late   int
}

func (a *agedSink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	if err := a.Sink.Process(ctx, batch); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.scenario
	a.late += s.Job.lateRecords(batch, time.Duration(time.Now().UnixNano()), s.Deadline, s.capacity().at(time.Since(a.start)))
	for _, run := range batch.Runs {
		age, important := time.Since(time.Unix(0, int64(run.Arrival))), bytes.Count(run.Lines, []byte(importantMark))
		a.oldest = max(a.oldest, age)
		a.marks.processed(true, important, run.Weight, age)
		a.marks.processed(false, run.Count-important, run.Weight, age)
	}
	return nil
}

func (a *agedSink) takeOldest() (oldest time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	oldest, a.oldest = a.oldest, 0
	return oldest
}
