package lane

import (
	"math"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ratecontrol"
)

// laneLog writes a line when a lane's state changes, never one for each record or call.
type laneLog struct {
	log                                       zerolog.Logger
	failures, refusals, stalls, undated, late zerolog.Logger
	lateness                                  time.Duration // the most that was needed

	shedding   bool
	shedBefore uint64
	lastReason ratecontrol.Outcome
	health     ratecontrol.Health
	complained bool // about the job's health, so that its recovery is news
}

func newLaneLog(log zerolog.Logger, name string) laneLog {
	log = log.With().Str("lane", name).Logger()
	return laneLog{
		log: log, failures: web.Occasional(log), refusals: web.Occasional(log), stalls: web.Occasional(log), undated: web.Occasional(log),
		late: web.Occasional(log), health: ratecontrol.Healthy,
	}
}

func (l *laneLog) noteFailure(result ratecontrol.Result) {
	switch result.Verdict {
	case ratecontrol.Failed:
		l.complain(l.failures.Warn().Err(result.Reason), "the job failed; retrying while the deadline allows")
	case ratecontrol.Refused:
		l.failures.Warn().Err(result.Reason).Msg("the job refused a batch")
	default:
	}
}

func (l *laneLog) complain(event *zerolog.Event, message string) {
	l.complained = l.complained || event.Enabled()
	event.Msg(message)
}

func (l *laneLog) noteChanges(d *ratecontrol.Dispatcher, deadline time.Duration) {
	if health := d.Health(); health != l.health {
		l.health = health
		if health == ratecontrol.Stalled {
			l.complain(l.stalls.Warn().Stringer("deadline", deadline),
				"the job hangs, or needs longer than the deadline for a single record: all but probes is shed until it answers in time; check the job, or raise --deadline")
		} else if health == ratecontrol.Healthy && l.complained {
			l.complained = false
			l.log.Info().Msg("the job answers again")
		}
	}
	if d.Shedding() == l.shedding {
		return
	}
	l.shedding = !l.shedding
	status := d.Status()
	if !l.shedding {
		l.log.Info().Uint64("shed", status.Shed()-l.shedBefore).Msg("shedding ended")
		l.shedBefore = status.Shed()
		return
	}
	reason := max(l.lastReason, ratecontrol.ShedDeadline) // a discard area comes before the first loss
	l.log.Warn().Stringer("reason", reason).Str("job", string(status.Health)).
		Float64("arriving_per_second", math.Round(max(status.ArrivalRate, status.PredictedRate))).
		Float64("capacity_per_second", math.Round(status.CapacityRate)).Msg("shedding started")
}
