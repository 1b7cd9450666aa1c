package gateway

import (
	"errors"

	"github.com/tidegate/tidegate/gateway/internal/durable"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

func (g *Gateway) openStore() (err error) {
	if c := &g.config; c.DataDir != "" {
		g.store, err = durable.Open(durable.Config{
			Dir: c.DataDir, FS: c.disk, Streams: c.streamNames(), MaxBytes: c.MaxDiskBytes, RecoveryTime: c.RecoveryTime, Load: g.checkpointLoad, Copies: g.budget, Log: c.Log,
		})
	}
	return err
}

func (g *Gateway) checkpointLoad() checkpoint.Features {
	return checkpoint.Features{
		CPUShare: g.monitor.Reading().CPUShare, NetworkBufferBytes: float64(g.intake.UsedBytes() + g.limit.Bytes()),
		StateBytes: float64(g.copyBytes()),
	}
}

// copyBytes is the state that a checkpoint would copy.
func (g *Gateway) copyBytes() int {
	if g.config.DataDir == "" {
		return 0
	}
	return g.state.Quota.UsedBytes() - g.config.BrokerBytes
}

func (g *Gateway) recover() error {
	if g.store == nil {
		return nil
	}
	return g.store.Recover(g.streams(), g.queries.Revive)
}

// Checkpoint takes a checkpoint now, and frees the part of the journal that neither it nor the one before needs.
func (g *Gateway) Checkpoint() (checkpoint.Sample, error) {
	if g.store == nil {
		return checkpoint.Sample{}, errors.New("a checkpoint needs a data folder")
	}
	return g.store.Checkpoint()
}

// keepQueries makes a change of the registered queries survive a crash.
func (g *Gateway) keepQueries() (err error) {
	if g.store != nil {
		_, err = g.store.Checkpoint()
	}
	return err
}

func (g *Gateway) closeStore() error {
	if g.store == nil {
		return nil
	}
	return g.store.Close()
}
