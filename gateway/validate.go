package gateway

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

const minMemoryBytesPerLane = 4 << 20

// Validate reports what [Start] would refuse, naming each setting by its flag.
func (c Config) Validate() error {
	c = c.withDefaults()
	neededBytes := max(c.LaneCount()*minMemoryBytesPerLane, 8*c.MaxRecordBytes)
	switch {
	case c.LaneCount() == 0:
		return errors.New("there is no lane: give at least one processor")
	case c.Overflow != OverflowShed && c.Overflow != OverflowReject && c.Overflow != OverflowSpool:
		return fmt.Errorf("--overflow is %q; use shed, reject or spool", c.Overflow)
	case c.Overflow == OverflowSpool && (c.DataDir == "" || c.DryRun):
		return errors.New("--overflow spool needs --data-dir, and cannot go with --dry-run")
	case c.MaxDiskBytes < 1<<20 || c.RecoveryTime < 0:
		return errors.New("--max-disk must be at least 1MiB, and --recovery-time above zero")
	case c.Overflow == OverflowReject && c.DryRun:
		return errors.New("--dry-run refuses nothing, so it cannot go with --overflow reject; what it would shed is about what would be refused")
	case min(c.MaxKeys, c.RingWindow, c.RingStep, c.MaxRecordBytes, c.MaxRequestBytes, c.MaxDepth, c.MaxConnections) < 0,
		min(c.SinkTimeout, c.ShutdownDelay, c.RequestTimeout) < 0:
		return errors.New("sizes, limits and times cannot be negative")
	case !(c.WarnAt > 0 && c.WarnAt <= 1):
		return fmt.Errorf("--warn-at is %v; give a share from 0 to 1, such as 0.8", c.WarnAt)
	case c.MaxMemoryBytes < neededBytes:
		return fmt.Errorf("--max-memory is %s; give at least %s (4 MiB for each sink, and 8 times --max-record)",
			units.Bytes(c.MaxMemoryBytes), units.Bytes(neededBytes))
	}
	if err := c.validateQueries(); err != nil {
		return err
	}
	names := map[string]bool{c.Queries.Lane.Name: true}
	for _, lane := range slices.Concat(c.Lanes, c.Queries.sinks()) {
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
	_, readsWindow := l.Processor.(sinks.WindowReader)
	switch {
	case l.History < 0:
		return errors.New("--history cannot be negative")
	case l.keepsHistory() && readsWindow:
		return fmt.Errorf("lane %q needs its window zone for --ring-window; give --history and --archive to another lane", l.Name)
	case l.Deadline < time.Millisecond || l.Deadline > 30*24*time.Hour:
		return fmt.Errorf("--deadline is %v; it must be from 1ms to 720h", l.Deadline)
	case l.Policy != ratecontrol.Adaptive && l.Policy != ratecontrol.Paper:
		return fmt.Errorf("--policy is %q; use adaptive or paper", l.Policy)
	case l.Shed != ShedOldest && l.Shed != ShedSample:
		return fmt.Errorf("--shed is %q; use oldest or sample", l.Shed)
	case l.Shed == ShedSample && c.Overflow != OverflowShed:
		return fmt.Errorf("--overflow %s sheds nothing, so there is nothing to sample; choose it or --shed sample", c.Overflow)
	case l.Policy == ratecontrol.Paper && (l.Shed == ShedSample || l.FairBy != "" || len(l.Priorities) > 0):
		return errors.New("--policy paper always sheds the oldest; --priority, --fair-by and --shed sample need adaptive")
	case len(slices.Compact(slices.Sorted(slices.Values(l.Priorities)))) < len(l.Priorities):
		return errors.New("a --priority is given twice")
	case l.MaxInFlight < 0 || l.MaxAge < 0 || l.MaxBatchBytes < 0:
		return errors.New("--max-in-flight, --max-batch and --max-age cannot be negative")
	}
	_, err := screen.New(screen.Rules{TimeField: c.TimeField, TimeUnit: c.TimeUnit, MaxAge: l.MaxAge, Priorities: l.Priorities, FairBy: l.FairBy})
	return err
}
