package gateway

import (
	"net"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

// Config sets up a gateway. Only Lanes is required: a zero setting takes its value from [Defaults].
type Config struct {
	Lanes   []Lane
	Streams []Stream // beside events, which is always there, and may be listed too
	Fields  []string // such as "tenant=header:X-Tenant"; see --field
	Queries Queries

	Sources     []NamedSource
	Brokers     map[string]sinks.Connected // others, beside sources and sinks, on which /readyz depends
	BrokerBytes int                        // of MaxMemoryBytes, set aside for the buffers of brokers' clients

	// RefusedTo, if set, gets a line for each piece of input that was no record, and is the default for [Lane.RefusedTo].
	RefusedTo sinks.Processor
	// LateTo, if set, gets such a line for each record that came after its last window, of a query or a skyline.
	LateTo sinks.Processor
	// Denied, if set, is called whenever a processor fails with [sinks.ErrDenied]. It must not block. See [Gateway.TakeCredentials].
	Denied func()

	HTTPAddr string // empty for no listener
	TCPAddr  string // likewise; for the stream events
	// Listeners are open already, as under socket activation. One whose address is named above or in Streams is used for it.
	Listeners []net.Listener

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
	Lateness  time.Duration // how long a query's window stays open after a later record has come
	TimeBy    string        // each value of this field is a source of order for queries, in place of each connection
	Idle      time.Duration // how long a silent source holds their windows open; 10 s if 0
	MaxAge    time.Duration // records older than this on arrival are shed as stale; 0 for no limit

	Format   decode.Format // of TCP, and of requests that name no other
	NoHeader bool          // tables have no header

	MaxRecordBytes  int
	MaxRequestBytes int // after decompression
	MaxDepth        int
	MaxKeys         int // fairness keys that are told apart at one time
	MaxConnections  int
	RequestTimeout  time.Duration
	maxFiles        int // for tests

	WarnAt float64 // the share of the CPU, or of the memory cap, over which a warning is logged

	Program stats.Program

	// Log must not block. Without one, warnings and errors go to standard error; [zerolog.Nop] turns that off.
	Log zerolog.Logger
}

// Lane is a processor with the name that statistics give it. The gateway closes it, if it is an io.Closer.
type Lane struct {
	Name      string
	Processor sinks.Processor
	// Label, if set, is what findings and the dashboard call the lane in place of its name.
	Label string
	// Destination, if set, is what the lane's records and state in a data folder belong to, in place of its name. Only a hash is stored.
	Destination string

	From   []string // streams; events if empty
	Where  string   // an SQL condition on records
	Select string   // an SQL select list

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
	Overflow      Overflow

	// Results, if set, is the stream that gets the JSON which a [sinks.Producer] gives. MergesResults lays each result over its record.
	Results       string
	MergesResults bool

	// NoSplit sheds a refused batch whole, for a processor that may have kept a part of it.
	NoSplit bool

	// ShedTo, if set, gets the records that the lane sheds, as far as it keeps up. The gateway closes it too.
	ShedTo sinks.Processor
	// RefusedTo, if set, gets {"reason":…,"lane":…,"at":…,"record":…} for each refused record, in place of ShedTo. The gateway closes it too.
	RefusedTo sinks.Processor

	// History keeps processed records for so long after their arrival, as memory allows, in place of RingWindow. Under
	// pressure, those older than the processor's WidestWindow() time.Duration, if it has that method, go first.
	// The lane then makes one call at a time.
	History time.Duration

	archives bool
}

// Access says who may use the listeners. Each field may be empty.
type Access struct {
	TokenFile    string // one token a line, followed by "ingest" if it may only send records, and by any streams that it is limited to
	CertFile     string // PEM; turns TLS on
	KeyFile      string
	ClientCAFile string   // PEM; clients must show a certificate that it signed
	AllowedHosts []string // names by which a browser may reach a gateway that has neither tokens nor TLS
}

// NamedSource is a source with the name that logs and /readyz give it.
type NamedSource struct {
	Name   string
	Source source.Source
	Stream string // events if empty
}

// Overflow is what happens to records that cannot be processed in time.
type Overflow string

// The ways to overflow.
const (
	OverflowShed   Overflow = "shed"   // they are taken, and shed
	OverflowReject Overflow = "reject" // they are refused up front; what has been taken is delivered, if late
	OverflowSpool  Overflow = "spool"  // they stay in the journal, and are delivered when the processor has time to spare
)

// Shed is which records go, among those of one priority and key.
type Shed string

// The ways to shed.
const (
	ShedOldest Shed = "oldest"
	ShedSample Shed = "sample" // thin at random, and add "_weight" to the survivors
)
