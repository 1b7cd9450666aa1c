package loadgen

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

const (
	minCheckpoints = 10
	maxCheckpoints = 10_000
	// checkpointPause is far shorter than a gateway would choose, so that a run is quick.
	checkpointPause = 100 * time.Millisecond
	// Each rate lasts for ratePeriod, and the rates are drawn afresh after loadRound.
	ratePeriod            = 700 * time.Millisecond
	loadRound             = 100 * ratePeriod
	checkpointMemoryBytes = 1 << 30
	// A contended run counts only checkpoints that take long enough to matter.
	leastContendedTime = 100 * time.Millisecond
)

// CheckpointScenario is a run in which a real gateway takes checkpoints under load.
type CheckpointScenario struct {
	Workload    Workload
	Checkpoints int
	DataDir     string // the run makes a folder in it, and removes that; empty for the system's temporary folder
	Seed        uint64
}

// Validate says what is wrong with the scenario, if anything.
func (s CheckpointScenario) Validate() error {
	if workloads[s.Workload] == nil {
		return fmt.Errorf("--workloads has %q; choose from %s, %s, %s and %s", s.Workload, CPUHeavy, MemoryHeavy, NetworkHeavy, Contended)
	}
	if s.Checkpoints < minCheckpoints || s.Checkpoints > maxCheckpoints {
		return fmt.Errorf("--checkpoints is %d; give %d to %d", s.Checkpoints, minCheckpoints, maxCheckpoints)
	}
	return nil
}

// RunCheckpoints times the checkpoints, calling progress after each, and scores four ways to predict the last fifth of them.
func RunCheckpoints(ctx context.Context, s CheckpointScenario, progress func()) (_ []CheckpointScore, err error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.DataDir, "tidegate-checkpoints-")
	if err != nil {
		return nil, fmt.Errorf("%w; give --data-dir a folder that exists and can be written", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	work, err := workloads[s.Workload](s.Seed)
	if err != nil {
		return nil, err
	}
	g, err := gateway.Start(gateway.Config{
		Log:     zerolog.Nop(),
		TCPAddr: "127.0.0.1:0", Lanes: []gateway.Lane{{Name: string(s.Workload), Processor: work.processor}},
		MaxMemoryBytes: checkpointMemoryBytes,
		DataDir:        dir, RecoveryTime: 24 * time.Hour, // so that it takes next to none of its own
	})
	if err != nil {
		return nil, errors.Join(err, work.finish())
	}
	samples, err := s.sample(ctx, g, dir, work, progress)
	if err := errors.Join(err, g.Close(), work.finish()); err != nil {
		return nil, err
	}
	return scoreCheckpoints(s.Workload, samples, s.Seed), nil
}

// sample keeps the load going for as long as the checkpoints take.
func (s CheckpointScenario) sample(ctx context.Context, g *gateway.Gateway, dir string, work workload, progress func()) (samples []checkpoint.Sample, _ error) {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	sender.Go(func() {
		rates := Wave{Low: work.peakRate / 10, High: work.peakRate, Period: ratePeriod, Length: loadRound}
		for seed := s.Seed; ctx.Err() == nil; seed++ {
			if _, err := Send(ctx, Sending{To: "tcp://" + g.TCPAddr(), Load: rates.Random(seed), Payload: work.payload}); err != nil {
				stop(err)
			}
		}
	})
	if work.contended {
		sender.Go(func() { stop(contend(ctx, dir, s.Seed)) })
	}
	for len(samples) < s.Checkpoints {
		if sleep(ctx, checkpointPause); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		sample, err := g.Checkpoint()
		if err != nil {
			return nil, err
		}
		if !work.contended || sample.Duration >= leastContendedTime {
			samples = append(samples, sample)
			progress()
		}
	}
	return samples, nil
}
