package lane

import (
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/web"
)

// laneLog writes a line now and then, never one for each record or call.
type laneLog struct {
	log                         zerolog.Logger
	failures, refusals, undated zerolog.Logger
	// callLevel is that of failed calls. Findings tell of them, but an outlet has none.
	callLevel zerolog.Level
}

func newLaneLog(config *Config) laneLog {
	log := config.Log.With().Str("lane", config.Name).Logger()
	l := laneLog{log: log, failures: web.Occasional(log), refusals: web.Occasional(log), undated: web.Occasional(log), callLevel: zerolog.DebugLevel}
	if config.isOutlet {
		l.callLevel = zerolog.WarnLevel
	}
	return l
}
