package web

import (
	"time"

	"github.com/rs/zerolog"
)

// Occasional is a log for lines that a fault could otherwise repeat for each request.
func Occasional(log zerolog.Logger) zerolog.Logger {
	return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
}
