package intake

import (
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/web"
)

// Config is what all ways in share.
type Config struct {
	MaxRecordBytes, MaxRequestBytes, MaxDepth int
	RequestTimeout                            time.Duration
	Fields                                    []Field
	KeepsInvalid                              bool // some target has an outlet for it
	Budget                                    *memory.Budget
	Log                                       zerolog.Logger
}

// Intake admits input.
type Intake struct {
	config     Config
	quota      *memory.Quota // for input that is not committed yet
	quotaBytes int
	admissions sync.Pool
	stampers   sync.Pool
	invalidLog zerolog.Logger
	notice     func(string)
}

// Target is a stream, and how its input is read.
type Target struct {
	*stream.Stream
	Format   decode.Format // where the input names none
	NoHeader bool

	invalidTo []*lane.Outlet
}

// New returns an intake with no listener.
func New(config Config) *Intake {
	// The quota has room for the largest request where the cap allows, and never takes more than 3/8 of it.
	capBytes, largest := config.Budget.Pool.LimitBytes(), config.MaxRequestBytes+config.MaxRequestBytes/8+3*config.MaxRecordBytes
	quotaBytes := min(max(capBytes/4, largest/3*4), capBytes/8*3)
	in := &Intake{config: config, quota: memory.NewQuota(quotaBytes), quotaBytes: quotaBytes, invalidLog: web.Occasional(config.Log)}
	notices := web.Occasional(config.Log)
	in.notice = func(text string) { notices.Warn().Msg(text) }
	in.admissions.New = func() any { return newAdmission(in) }
	in.stampers.New = func() any { return newStamper(config.Fields) }
	return in
}

// QuotaBytes is the most memory that input can hold before it is committed.
func (in *Intake) QuotaBytes() int { return in.quotaBytes }

// UsedBytes is how much of that it holds.
func (in *Intake) UsedBytes() int { return in.quota.UsedBytes() }

func (in *Intake) decodeOptions(memory decode.Memory) decode.Options {
	return decode.Options{
		MaxRecordBytes: in.config.MaxRecordBytes, MaxDepth: in.config.MaxDepth, Quote: in.config.KeepsInvalid, Memory: memory,
		Notice: in.notice,
	}
}
