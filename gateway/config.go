package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

const minMemoryBytesPerLane = 4 << 20

// Config sets up a gateway. Only Lanes is required: a zero setting takes its value from [Defaults].
type Config struct {
	Lanes []Lane

	HTTPAddr string // empty for no listener
	TCPAddr  string // likewise

	Deadline       time.Duration
	Policy         ratecontrol.Policy
	MaxMemoryBytes int
	RingWindow     int           // records in the window zone
	RingStep       int           // records by which it moves
	MaxInFlight    int           // calls at once to a concurrent processor; 0 lets the lane find out
	SinkTimeout    time.Duration // when a call is given up; never less than twice the deadline
	ShutdownDelay  time.Duration // how long intake goes on after Close has made /readyz fail

	Format   decode.Format // of TCP, and of requests that name no other
	NoHeader bool          // tables have no header

	MaxRecordBytes  int
	MaxRequestBytes int // after decompression
	MaxDepth        int
	MaxConnections  int
	RequestTimeout  time.Duration

	Log zerolog.Logger
}

// Lane is a processor with the name that statistics give it. The gateway closes it, if it is an io.Closer.
type Lane struct {
	Name      string
	Processor sinks.Processor
}

// Defaults are the settings that apply where a Config has none.
func Defaults() Config {
	return Config{
		Deadline: time.Second, Policy: ratecontrol.Adaptive, MaxMemoryBytes: 256 << 20,
		RingWindow: 1000, RingStep: 1, SinkTimeout: 30 * time.Second,
		MaxRecordBytes: 1 << 20, MaxRequestBytes: 32 << 20, MaxDepth: 128, MaxConnections: 10_000,
		RequestTimeout: 30 * time.Second,
	}
}

func (c Config) withDefaults() Config {
	d := Defaults()
	c.Deadline = cmp.Or(c.Deadline, d.Deadline)
	c.Policy = cmp.Or(c.Policy, d.Policy)
	c.MaxMemoryBytes = cmp.Or(c.MaxMemoryBytes, d.MaxMemoryBytes)
	c.RingWindow = cmp.Or(c.RingWindow, d.RingWindow)
	c.RingStep = cmp.Or(c.RingStep, d.RingStep)
	c.SinkTimeout = cmp.Or(c.SinkTimeout, d.SinkTimeout)
	c.MaxRecordBytes = cmp.Or(c.MaxRecordBytes, d.MaxRecordBytes)
	c.MaxRequestBytes = cmp.Or(c.MaxRequestBytes, d.MaxRequestBytes)
	c.MaxDepth = cmp.Or(c.MaxDepth, d.MaxDepth)
	c.MaxConnections = cmp.Or(c.MaxConnections, d.MaxConnections)
	c.RequestTimeout = cmp.Or(c.RequestTimeout, d.RequestTimeout)
	return c
}

// Validate reports what [Start] would refuse, naming each setting by its flag.
func (c Config) Validate() error {
	c = c.withDefaults()
	neededBytes := max(len(c.Lanes)*minMemoryBytesPerLane, 8*c.MaxRecordBytes)
	switch {
	case len(c.Lanes) == 0:
		return errors.New("there is no lane: give at least one processor")
	case c.Deadline < time.Millisecond || c.Deadline > 30*24*time.Hour:
		return fmt.Errorf("--deadline is %v; it must be from 1ms to 720h", c.Deadline)
	case c.Policy != ratecontrol.Adaptive && c.Policy != ratecontrol.Paper:
		return fmt.Errorf("--policy is %q; use adaptive or paper", c.Policy)
	case min(c.RingWindow, c.RingStep, c.MaxInFlight, c.MaxRecordBytes, c.MaxRequestBytes, c.MaxDepth, c.MaxConnections) < 0,
		min(c.SinkTimeout, c.ShutdownDelay, c.RequestTimeout) < 0:
		return errors.New("sizes, limits and times cannot be negative")
	case c.MaxMemoryBytes < neededBytes:
		return fmt.Errorf("--max-memory is %s; give at least %s (4 MiB for each sink, and 8 times --max-record)",
			units.Bytes(c.MaxMemoryBytes), units.Bytes(neededBytes))
	}
	names := map[string]bool{}
	for _, lane := range c.Lanes {
		if lane.Name == "" || lane.Processor == nil || names[lane.Name] {
			return fmt.Errorf("lane %q needs a processor and a name of its own", lane.Name)
		}
		names[lane.Name] = true
	}
	return nil
}
