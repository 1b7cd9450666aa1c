package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/screen"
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

	Access Access

	Deadline       time.Duration
	Policy         ratecontrol.Policy
	MaxMemoryBytes int
	RingWindow     int           // records in the window zone
	RingStep       int           // records by which it moves
	MaxInFlight    int           // calls at once to a concurrent processor; 0 lets the lane find out
	SinkTimeout    time.Duration // when a call is given up; never less than twice the deadline
	ShutdownDelay  time.Duration // how long intake goes on after Close has made /readyz fail

	TimeField string        // holds the event time
	TimeUnit  string        // of Unix times in it: "s" if empty, "ms", "us" or "ns"
	MaxAge    time.Duration // records older than this on arrival are shed as stale; 0 for no limit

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

	// These replace the gateway's settings for this lane, unless they are zero.
	Deadline    time.Duration
	Policy      ratecontrol.Policy
	MaxInFlight int
	MaxAge      time.Duration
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
	c.Lanes = slices.Clone(c.Lanes)
	for i := range c.Lanes {
		l := &c.Lanes[i]
		l.Deadline, l.Policy = cmp.Or(l.Deadline, c.Deadline), cmp.Or(l.Policy, c.Policy)
		l.MaxInFlight, l.MaxAge = cmp.Or(l.MaxInFlight, c.MaxInFlight), cmp.Or(l.MaxAge, c.MaxAge)
	}
	return c
}

func (c Config) screenRules(l Lane) screen.Rules {
	return screen.Rules{TimeField: c.TimeField, TimeUnit: c.TimeUnit, MaxAge: l.MaxAge}
}

// Validate reports what [Start] would refuse, naming each setting by its flag.
func (c Config) Validate() error {
	c = c.withDefaults()
	neededBytes := max(len(c.Lanes)*minMemoryBytesPerLane, 8*c.MaxRecordBytes)
	switch {
	case len(c.Lanes) == 0:
		return errors.New("there is no lane: give at least one processor")
	case min(c.RingWindow, c.RingStep, c.MaxRecordBytes, c.MaxRequestBytes, c.MaxDepth, c.MaxConnections) < 0,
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
		if err := c.validateLane(lane); err != nil {
			return err
		}
	}
	for flag, addr := range map[string]string{"--http": c.HTTPAddr, "--tcp": c.TCPAddr} {
		if _, port, _ := net.SplitHostPort(addr); addr != "" && !isPort(port) {
			return fmt.Errorf("%s is %q; give HOST:PORT, as in 127.0.0.1:7070 or [::1]:7070", flag, addr)
		}
	}
	if format, err := decode.ParseFormat(string(c.Format)); err != nil || format != c.Format {
		return fmt.Errorf("--format is %q; use %s", c.Format, decode.Formats)
	}
	_, err := access.Load(access.Files(c.Access))
	return err
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func (c Config) validateLane(l Lane) error {
	switch {
	case l.Deadline < time.Millisecond || l.Deadline > 30*24*time.Hour:
		return fmt.Errorf("--deadline is %v; it must be from 1ms to 720h", l.Deadline)
	case l.Policy != ratecontrol.Adaptive && l.Policy != ratecontrol.Paper:
		return fmt.Errorf("--policy is %q; use adaptive or paper", l.Policy)
	case l.MaxInFlight < 0 || l.MaxAge < 0:
		return errors.New("--max-in-flight and --max-age cannot be negative")
	}
	_, err := screen.New(c.screenRules(l))
	return err
}
