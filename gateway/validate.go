package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/query"
)

const (
	minMemoryBytesPerLane = 4 << 20
	minDiskBytesPerStream = 1 << 20
	// The cap holds this many of the largest record: in a decoder, a request, a ring and a call, with room to spare.
	recordsInMemory = 8
)

// Validate reports what [Start] would refuse, naming each setting by its flag. It does not read the tables.
func (c Config) Validate() error {
	c = c.withDefaults()
	for _, check := range []func() error{c.validateStreams, c.validateQueries, c.validateLimits, c.validateLanes, c.validateReaders} {
		if err := check(); err != nil {
			return err
		}
	}
	if _, err := intake.ParseFields(c.Fields); err != nil {
		return err
	}
	if _, err := access.Load(access.Files(c.Access), c.streamNames()...); err != nil || c.HTTPAddr == "" {
		return err
	}
	return checkAddr("--http", c.HTTPAddr)
}

func checkAddr(flag, addr string) error {
	_, port, _ := net.SplitHostPort(addr)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%s is %q; give HOST:PORT, as in 127.0.0.1:7070 or [::1]:7070", flag, addr)
	}
	return nil
}

func (c Config) validateLimits() error {
	lanes := len(c.startingLanes())
	neededBytes := max(lanes*minMemoryBytesPerLane, recordsInMemory*c.MaxRecordBytes)
	switch {
	case lanes == 0:
		return errors.New("there is no lane: give at least one processor")
	case c.MaxDiskBytes < minDiskBytesPerStream*len(c.Streams) || c.RecoveryTime < 0:
		return errors.New("--max-disk must be at least 1MiB for each stream, and --recovery-time above zero")
	case min(c.MaxKeys, c.RingWindow, c.RingStep, c.MaxRecordBytes, c.MaxRequestBytes, c.MaxDepth, c.MaxConnections) < 0,
		min(c.SinkTimeout, c.ShutdownDelay, c.RequestTimeout) < 0:
		return errors.New("sizes, limits and times cannot be negative")
	case !(c.WarnAt > 0 && c.WarnAt <= 1):
		return fmt.Errorf("--warn-at is %v; give a share from 0 to 1, such as 0.8", c.WarnAt)
	case c.MaxMemoryBytes < neededBytes:
		return fmt.Errorf("--max-memory is %s; give at least %s (4 MiB for each sink, and 8 times --max-record)",
			units.Bytes(c.MaxMemoryBytes), units.Bytes(neededBytes))
	}
	return nil
}

func (c Config) validateLanes() error {
	feeding, _ := c.queryLanes()
	names := map[string]bool{}
	for _, l := range feeding {
		names[l.Name] = true
	}
	for _, l := range slices.Concat(c.Lanes, c.Queries.sinks()) {
		if l.Name == "" || l.Processor == nil || names[l.Name] || names[l.id()] {
			return fmt.Errorf("lane %q needs a processor, and a name and a destination of its own", l.Name)
		}
		names[l.Name], names[l.id()] = true, true
	}
	for _, l := range slices.Concat(c.Lanes, c.Queries.sinks(), feeding) {
		if err := cmp.Or(c.validateOverflow(l), validateLane(l), c.validateInput(l)); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) validateOverflow(l Lane) error {
	switch {
	case l.Overflow != OverflowShed && l.Overflow != OverflowReject && l.Overflow != OverflowSpool:
		return fmt.Errorf("--overflow is %q; use shed, reject or spool", l.Overflow)
	case l.Overflow == OverflowSpool && (c.DataDir == "" || c.DryRun):
		return errors.New("--overflow spool needs --data-dir, and cannot go with --dry-run")
	case l.Overflow == OverflowReject && c.DryRun:
		return errors.New("--dry-run refuses nothing, so it cannot go with --overflow reject; what it would shed is about what would be refused")
	case l.Shed == ShedSample && l.Overflow != OverflowShed:
		return fmt.Errorf("--overflow %s sheds nothing, so there is nothing to sample; choose it or --shed sample", l.Overflow)
	}
	return nil
}

func validateLane(l Lane) error {
	_, readsWindow := l.Processor.(sinks.WindowReader)
	switch {
	case l.History < 0:
		return errors.New("--history cannot be negative")
	case l.History > 0 && readsWindow:
		return fmt.Errorf("lane %q needs its window zone for --ring-window; give --history to another lane", l.Name)
	case l.Deadline < time.Millisecond || l.Deadline > 30*24*time.Hour:
		return fmt.Errorf("--deadline is %v; it must be from 1ms to 720h", l.Deadline)
	case l.Policy != ratecontrol.Adaptive && l.Policy != ratecontrol.Paper:
		return fmt.Errorf("--policy is %q; use adaptive or paper", l.Policy)
	case l.Shed != ShedOldest && l.Shed != ShedSample:
		return fmt.Errorf("--shed is %q; use oldest or sample", l.Shed)
	case l.Policy == ratecontrol.Paper && (l.Shed == ShedSample || l.FairBy != "" || len(l.Priorities) > 0):
		return errors.New("--policy paper always sheds the oldest; --priority, --fair-by and --shed sample need adaptive")
	case len(slices.Compact(slices.Sorted(slices.Values(l.Priorities)))) < len(l.Priorities):
		return errors.New("a --priority is given twice")
	case l.MaxInFlight < 0 || l.MaxAge < 0 || l.MaxBatchBytes < 0:
		return errors.New("--max-in-flight, --max-batch and --max-age cannot be negative")
	}
	return nil
}

// validateInput checks what a lane reads, and the rules that look inside records.
func (c Config) validateInput(l Lane) error {
	if _, followsTime := l.Processor.(sinks.Ticker); followsTime && len(l.From) > 1 {
		return fmt.Errorf("lane %s follows a stream's time, so it can read only one", l.Name)
	}
	for n, name := range l.From {
		i, err := c.streamIndex(name)
		if err == nil && slices.Index(l.From, name) < n {
			err = fmt.Errorf("it reads the stream %s twice", name)
		}
		if err == nil {
			s := c.Streams[i]
			_, err = screen.New(screen.Rules{TimeField: s.TimeField, TimeUnit: s.TimeUnit, MaxAge: l.MaxAge, Priorities: l.Priorities, FairBy: l.FairBy})
		}
		if err != nil {
			return fmt.Errorf("lane %s: %w", l.Name, err)
		}
	}
	if l.Where != "" {
		if _, err := screen.NewRouter("").Add(l.Where); err != nil {
			return fmt.Errorf("lane %s: %w", l.Name, err)
		}
	}
	if l.Select == "" {
		return nil
	}
	if _, err := query.NewProjection(l.Select, ""); err != nil {
		return fmt.Errorf("lane %s: select: %w", l.Name, err)
	}
	return nil
}
