package gateway

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ratecontrol"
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
	c.WarnAt, c.Log = cmp.Or(c.WarnAt, d.WarnAt), web.OrStandardError(c.Log)
	c.MaxDiskBytes, c.RecoveryTime = cmp.Or(c.MaxDiskBytes, d.MaxDiskBytes), cmp.Or(c.RecoveryTime, d.RecoveryTime)
	c.Streams, c.TCPAddr = c.streamsWithDefaults(), ""
	c.Lanes = slices.Concat(c.Lanes, c.takeArchives())
	for i, l := range c.Lanes {
		c.Lanes[i] = c.inherit(l)
	}
	c.Queries = c.queriesWithDefaults()
	return c
}

// inherit gives a lane the gateway's settings where it has none.
func (c Config) inherit(l Lane) Lane {
	l.Deadline, l.Policy = cmp.Or(l.Deadline, c.Deadline), cmp.Or(l.Policy, c.Policy)
	l.MaxInFlight, l.MaxAge = cmp.Or(l.MaxInFlight, c.MaxInFlight), cmp.Or(l.MaxAge, c.MaxAge)
	l.MaxBatchBytes, l.Gather = cmp.Or(l.MaxBatchBytes, c.MaxBatchBytes), cmp.Or(l.Gather, c.Gather)
	l.FairBy, l.Shed = cmp.Or(l.FairBy, c.FairBy), cmp.Or(l.Shed, c.Shed)
	l.Overflow = cmp.Or(l.Overflow, c.Overflow)
	if len(l.From) == 0 {
		l.From = []string{DefaultStream}
	}
	if l.Priorities == nil {
		l.Priorities = c.Priorities
	}
	return l
}

func (c Config) tuning(l Lane) lane.Tuning {
	return lane.Tuning{Deadline: l.Deadline, MaxAge: l.MaxAge, Priorities: l.Priorities, FairBy: l.FairBy, MaxKeys: c.MaxKeys, Samples: l.Shed == ShedSample}
}
