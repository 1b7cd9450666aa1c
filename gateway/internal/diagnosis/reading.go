package diagnosis

import (
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

// Reading is a gateway's counts, and what has happened since the last reading that those do not show.
type Reading struct {
	stats.Gateway
	At          time.Time
	LaneSigns   map[string]LaneSigns // by name
	StreamSigns []StreamSigns        // in the order of Streams
	SourceSigns []SourceSigns        // in the order of Sources
	TurnedAway  Tally                // requests with records
}

// Tally is how often something has happened, and the last cause.
type Tally struct {
	Count uint64
	Cause string
}

// Add counts more.
func (t *Tally) Add(count int, cause string) { t.Count, t.Cause = t.Count+uint64(count), cause }

// LaneSigns are a lane's part of a reading.
type LaneSigns struct {
	Load       []Arrival
	LoadBytes  int
	PushedBack bool

	Unwell           ratecontrol.Health // the last state of the job that was not healthy, if any
	Failure, Refusal Failure            // the last call that failed, and the last refusal of records
	Admissions       int                // calls that the job took right after it had been too busy for one
	SlowestAnswer    time.Duration
	Program          sinks.ProgramState

	LateRecords int           // for their windows
	Lateness    time.Duration // that the latest of them needed
	Stalest     time.Duration // the greatest age of a record that --max-age shed
}

// Arrival is records that came at about one time, since the Unix epoch.
type Arrival struct {
	At      time.Duration
	Records int
}

// Failure is why a call failed.
type Failure struct {
	Kind   string // as in last_error
	Denied bool
	Text   string
	Answer string // the job's own
}

// StreamSigns are a stream's part of a reading.
type StreamSigns struct {
	Invalid       Tally
	Unstored      Tally // records that the journal could not take
	UnstoredBytes int
}

// SourceSigns are a broker's part of a reading.
type SourceSigns struct {
	Overdue int // records that had used up half the deadline when they were read
	Oldest  time.Duration
}
