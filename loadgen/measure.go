package loadgen

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/loadgen/trace"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

const (
	// MeasuringTime is how long [Measure] loads a job, once that has answered.
	MeasuringTime  = 6 * time.Second
	measuringRound = 250 * time.Millisecond
	// firstAnswerTime allows for a program to start.
	firstAnswerTime = 30 * time.Second
	// Each round offers this many times what the job seems able to do.
	measuringPressure  = 1.5
	leastMeasuringRate = 20
)

// Measured is what the gateway has learnt of a real job.
type Measured struct {
	// Capacity is in records per second, without the cost of requests.
	Capacity float64 `json:"capacity"`
	// Saturated says that the job was given more than it could do. If not, its capacity may be higher.
	Saturated bool `json:"saturated"`
	ratecontrol.JobModel
}

func (m *Measured) job() Job {
	return Job{
		Workers: m.Workers, PerRequest: seconds(m.RequestSeconds), Latency: seconds(m.RoundTripSeconds), Jitter: min(m.Jitter, maxJitter), Atomic: true,
		RequestRate: m.MaxRequestRate, MaxCalls: m.MaxCalls, MaxBodyBytes: m.MaxRequestBytes,
	}
}

func (m *Measured) String() string {
	return fmt.Sprintf("The job was measured for %s: requests at once, %d; cost of a request besides its records, %s; round trip, %s.",
		trace.Span(MeasuringTime.Seconds()), m.Workers, trace.Span(m.RequestSeconds), trace.Span(m.RoundTripSeconds))
}

// Measure sends a job real requests through a gateway, ever more until it falls behind, but at most maxRate records a second. It closes the job.
func Measure(ctx context.Context, job sinks.Processor, payload Payload, deadline time.Duration, maxRate float64) (_ *Measured, err error) {
	g, err := gateway.Start(gateway.Config{Log: zerolog.Nop(), TCPAddr: "127.0.0.1:0", Deadline: deadline, Lanes: []gateway.Lane{{Name: "job", Processor: job}}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	var lane stats.Lane
	var sent int
	saturated, rate := false, min(leastMeasuringRate, maxRate)
	for left, start := MeasuringTime, time.Now(); left > 0; {
		load := Steps{{measuringRound, math.Ceil(rate*measuringRound.Seconds()) / measuringRound.Seconds()}}
		report, err := Send(ctx, Sending{To: "tcp://" + g.TCPAddr(), Load: load, Payload: func(dst []byte, seq int) []byte { return payload(dst, sent+seq) }})
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		sent, lane = sent+report.Sent, g.Stats().Lanes[0]
		switch {
		case lane.Processed > 0:
			left -= measuringRound
			saturated = saturated || lane.Shed[ratecontrol.ShedDeadline.String()] > 0 && lane.CapacityRate < rate
			rate = min(max(min(measuringPressure*lane.CapacityRate, 4*rate), leastMeasuringRate), maxRate)
		case lane.LastError != nil && time.Since(start) > deadline:
			return nil, fmt.Errorf("the job processed no record: %s", lane.LastError.Text)
		case time.Since(start) > firstAnswerTime:
			return nil, fmt.Errorf("the job processed no record within the deadline of %v; give a longer --deadline", deadline)
		}
	}
	if refused := lane.Shed[ratecontrol.ShedRefused.String()]; refused > lane.Processed {
		return nil, fmt.Errorf("the job refused most records; give a --payload that it takes: %s", lane.LastError.Text)
	}
	m := &Measured{JobModel: lane.JobModel, Saturated: saturated}
	m.Workers = max(m.Workers, 1)
	// A job whose cost is all in its requests shows no time for a record.
	const most = 1000
	m.Capacity = toDigits(min(float64(m.Workers)/m.RecordSeconds, most*max(lane.CapacityRate, 1)), 3, math.Round)
	return m, nil
}
