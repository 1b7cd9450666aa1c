package durable

import (
	"context"
	"errors"
	"runtime/metrics"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

const (
	checkpointPoll = 100 * time.Millisecond
	// restTimes is the least pause after a checkpoint, in its own durations: they take at most 5% of the time.
	restTimes = 19
	// A journal that has grown by this part of its limit gets a checkpoint early, so that there is room again before it is full.
	growthPart = 8
)

func (s *Store) features() checkpoint.Features {
	runtime := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/total:cpu-seconds"},
		{Name: "/gc/heap/goal:bytes"},
	}
	metrics.Read(runtime)
	f := s.config.Load()
	f.HeapBytes, f.GCShare = float64(runtime[0].Value.Uint64()), s.gcShare(runtime[1].Value.Float64(), runtime[2].Value.Float64())
	f.HeapRoom = (float64(runtime[3].Value.Uint64()) - f.HeapBytes) / max(f.StateBytes, 1)
	for _, l := range s.lanes() {
		status := l.Stats()
		f.InFlightRecords += float64(status.Pending)
		f.InRate, f.OutRate = max(f.InRate, status.ArrivalRate), f.OutRate+status.ProcessingRate
	}
	return f
}

// gcShare is the collector's share of the CPU between the runtime's last two accounts, which it makes at each collection.
func (s *Store) gcShare(gcSeconds, totalSeconds float64) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if totalSeconds > s.gc.totalSeconds {
		s.gc = gcAccount{gcSeconds, totalSeconds, (gcSeconds - s.gc.seconds) / (totalSeconds - s.gc.totalSeconds)}
	}
	return s.gc.share
}

type gcAccount struct{ seconds, totalSeconds, share float64 }

func (s *Store) plan(features checkpoint.Features) checkpoint.Plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan := s.timer.Plan(features)
	s.counts.IntervalSeconds, s.counts.TimeoutSeconds, s.counts.Model = plan.Interval.Seconds(), plan.Timeout.Seconds(), plan.Model
	return plan
}

func (s *Store) record(sample checkpoint.Sample, plan checkpoint.Plan, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.counts.Failed++
	} else {
		s.counts.Taken++
	}
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		s.timer.Observe(sample)
		s.counts.PredictedSeconds, s.counts.ActualSeconds = plan.Predicted.Seconds(), sample.Duration.Seconds()
	}
}

// train grows a new forest when one is due. It runs between checkpoints, and holds no lock meanwhile.
func (s *Store) train() {
	s.mu.Lock()
	samples := s.timer.Training()
	s.mu.Unlock()
	if samples != nil {
		forest := checkpoint.Train(samples, uint64(len(samples)))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.timer.Adopt(forest)
	}
}

// position grows with every write to any journal.
func (s *Store) position() (sum journal.Position) {
	for _, log := range s.logs {
		sum += log.Position()
	}
	return sum
}

// takeCheckpoints times the checkpoints until ctx ends.
func (s *Store) takeCheckpoints(ctx context.Context) {
	failures := web.Occasional(s.config.Log)
	var (
		endedAt        time.Time
		lasted         time.Duration
		position       journal.Position
		bytes          int64
		unchanged      int // checkpoints in a row with nothing new; after two, the journal is as short as it gets
		warnedConflict bool
	)
	for !clock.WaitFor(ctx.Done(), checkpointPoll) {
		s.keepReserve()
		if s.position() != position {
			unchanged = 0
		}
		if unchanged >= 2 || time.Since(endedAt) < restTimes*lasted {
			continue
		}
		plan, disk := s.plan(s.features()), s.Stats()
		if plan.Conflict && !warnedConflict {
			s.config.Log.Warn().Stringer("checkpoint", plan.Predicted).
				Msg("checkpoints cannot both keep to 5% of the time and meet --recovery-time, so a restart may take longer; raise it, or keep less state")
		}
		warnedConflict = plan.Conflict
		if wantsRoom := disk.Failing || disk.Bytes-bytes > disk.MaxBytes/int64(growthPart*len(s.config.Streams)); !wantsRoom && time.Since(endedAt) < plan.Interval {
			continue
		}
		position = s.position()
		sample, err := s.Checkpoint()
		unchanged++
		if err != nil {
			unchanged = 0
			failures.Error().Err(err).Msg("a checkpoint failed; the journal is kept until one succeeds")
		}
		endedAt, lasted, bytes = time.Now(), sample.Duration, s.Stats().Bytes
		s.train()
	}
}
