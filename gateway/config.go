package gateway

import (
	"cmp"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

// Config sets up a gateway. Only Lanes is required: a zero setting takes its value from [Defaults].
type Config struct {
	Lanes []Lane
	// Queries is an empty registry for the queries that come over HTTP; nil for one with default limits.
	// Its lane begins with the first of them. It goes unused if one of Lanes has a registry.
	Queries *queries.Registry

	Sources     []NamedSource
	Brokers     map[string]sinks.Connected // others, beside sources and sinks, on which /readyz depends
	BrokerBytes int                        // of MaxMemoryBytes, set aside for the buffers of brokers' clients

	HTTPAddr string // empty for no listener
	TCPAddr  string // likewise

	Access Access

	Deadline       time.Duration
	Policy         ratecontrol.Policy
	MaxMemoryBytes int
	RingWindow     int // records in the window zone
	RingStep       int // records by which it moves
	MaxInFlight    int // calls at once to a concurrent processor; 0 lets the lane find out
	MaxBatchBytes  int // in a call; less if memory is short
	// Gather is the spacing of calls to a job that keeps up. If 0, it follows from the deadline; [ratecontrol.NoGather] turns it off.
	Gather        time.Duration
	SinkTimeout   time.Duration // when a call is given up; never less than twice the deadline
	ShutdownDelay time.Duration // how long intake goes on after Close has made /readyz fail

	Priorities []string // conditions such as "level=error", the most important first
	FairBy     string   // a field: the largest senders are shed first
	Shed       Shed
	Overflow   Overflow
	DryRun     bool // shed only for memory, and report what would have been shed

	DataDir      string // holds the journal and checkpoints; with it, an acknowledgement survives a crash
	MaxDiskBytes int
	RecoveryTime time.Duration // how long a restart may take
	disk         journal.FS    // for tests

	TimeField string        // holds the event time
	TimeUnit  string        // of Unix times in it: "s" if empty, "ms", "us" or "ns"
	MaxAge    time.Duration // records older than this on arrival are shed as stale; 0 for no limit

	Format   decode.Format // of TCP, and of requests that name no other
	NoHeader bool          // tables have no header

	MaxRecordBytes  int
	MaxRequestBytes int // after decompression
	MaxDepth        int
	MaxKeys         int // fairness keys that are told apart at one time
	MaxConnections  int
	RequestTimeout  time.Duration

	WarnAt float64 // the share of the CPU, or of the memory cap, over which a warning is logged

	Log zerolog.Logger
}

// Lane is a processor with the name that statistics give it. The gateway closes it, if it is an io.Closer.
type Lane struct {
	Name      string
	Processor sinks.Processor

	// These replace the gateway's settings for this lane, unless they are zero.
	Deadline      time.Duration
	Policy        ratecontrol.Policy
	MaxInFlight   int
	MaxBatchBytes int
	Gather        time.Duration
	MaxAge        time.Duration
	Priorities    []string
	FairBy        string
	Shed          Shed

	// ShedTo, if set, gets the records that the lane sheds, as far as it keeps up. The gateway closes it too.
	ShedTo sinks.Processor

	// History keeps processed records for so long after their arrival, as memory allows, in place of RingWindow. Under
	// pressure, those older than the processor's WidestWindow() time.Duration, if it has that method, go first.
	History time.Duration
	// Archive, if set, gets the records that leave the history. The gateway closes it too.
	// With either, the lane makes one call at a time.
	Archive sinks.Processor
}

// Shed is which records go, among those of one priority and key.
type Shed string

// The ways to shed.
const (
	ShedOldest Shed = "oldest"
	ShedSample Shed = "sample" // thin at random, and add "_weight" to the survivors
)

// Defaults are the settings that apply where a Config has none.
func Defaults() Config {
	return Config{
		Deadline: time.Second, Policy: ratecontrol.Adaptive, MaxMemoryBytes: 256 << 20,
		RingWindow: 1000, RingStep: 1, MaxBatchBytes: ratecontrol.DefaultMaxBatchBytes, SinkTimeout: 30 * time.Second,
		MaxRecordBytes: 1 << 20, MaxRequestBytes: 32 << 20, MaxDepth: 128, MaxConnections: 10_000,
		RequestTimeout: 30 * time.Second, Shed: ShedOldest, Overflow: OverflowShed, MaxKeys: ratecontrol.DefaultMaxKeys,
		MaxDiskBytes: 4 << 30, RecoveryTime: 10 * time.Second,
		WarnAt: 0.8,
	}
}

func (c Config) withDefaults() Config {
	d := Defaults()
	c.Deadline = cmp.Or(c.Deadline, d.Deadline)
	c.Policy = cmp.Or(c.Policy, d.Policy)
	c.MaxMemoryBytes = cmp.Or(c.MaxMemoryBytes, d.MaxMemoryBytes)
	c.MaxBatchBytes = cmp.Or(c.MaxBatchBytes, d.MaxBatchBytes)
	c.RingWindow = cmp.Or(c.RingWindow, d.RingWindow)
	c.RingStep = cmp.Or(c.RingStep, d.RingStep)
	c.SinkTimeout = cmp.Or(c.SinkTimeout, d.SinkTimeout)
	c.MaxRecordBytes = cmp.Or(c.MaxRecordBytes, d.MaxRecordBytes)
	c.MaxRequestBytes = cmp.Or(c.MaxRequestBytes, d.MaxRequestBytes)
	c.MaxDepth = cmp.Or(c.MaxDepth, d.MaxDepth)
	c.MaxConnections = cmp.Or(c.MaxConnections, d.MaxConnections)
	c.RequestTimeout = cmp.Or(c.RequestTimeout, d.RequestTimeout)
	c.Shed, c.Overflow, c.MaxKeys = cmp.Or(c.Shed, d.Shed), cmp.Or(c.Overflow, d.Overflow), cmp.Or(c.MaxKeys, d.MaxKeys)
	c.WarnAt = cmp.Or(c.WarnAt, d.WarnAt)
	c.MaxDiskBytes, c.RecoveryTime = cmp.Or(c.MaxDiskBytes, d.MaxDiskBytes), cmp.Or(c.RecoveryTime, d.RecoveryTime)
	c.Lanes = slices.Clone(c.Lanes)
	for i := range c.Lanes {
		l := &c.Lanes[i]
		l.Deadline, l.Policy = cmp.Or(l.Deadline, c.Deadline), cmp.Or(l.Policy, c.Policy)
		l.MaxInFlight, l.MaxAge = cmp.Or(l.MaxInFlight, c.MaxInFlight), cmp.Or(l.MaxAge, c.MaxAge)
		l.MaxBatchBytes, l.Gather = cmp.Or(l.MaxBatchBytes, c.MaxBatchBytes), cmp.Or(l.Gather, c.Gather)
		l.FairBy, l.Shed = cmp.Or(l.FairBy, c.FairBy), cmp.Or(l.Shed, c.Shed)
		if l.Priorities == nil {
			l.Priorities = c.Priorities
		}
	}
	return c
}

func (c Config) screenRules(l Lane) screen.Rules {
	return screen.Rules{TimeField: c.TimeField, TimeUnit: c.TimeUnit, MaxAge: l.MaxAge, Priorities: l.Priorities, FairBy: l.FairBy}
}

func (c Config) shedRules(l Lane) ratecontrol.Rules {
	return ratecontrol.Rules{Ranked: len(l.Priorities) > 0, Fair: l.FairBy != "", Sample: l.Shed == ShedSample, MaxKeys: c.MaxKeys}
}
