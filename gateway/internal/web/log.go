package web

import (
	"reflect"
	"time"

	"github.com/rs/zerolog"
	"github.com/tidegate/tidegate/sinks/console"
)

// Occasional is a log for lines that a fault could otherwise repeat for each request.
func Occasional(log zerolog.Logger) zerolog.Logger {
	return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
}

// OrStandardError replaces the zero logger by one that writes warnings and errors.
func OrStandardError(log zerolog.Logger) zerolog.Logger {
	if !reflect.ValueOf(log).IsZero() {
		return log
	}
	return zerolog.New(console.Log).Level(zerolog.WarnLevel).With().Timestamp().Logger()
}
