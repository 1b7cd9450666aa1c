package gateway

import (
	"errors"

	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// The queue of each --refused-to has this part of the memory cap, and room for the largest record.
const refusedPart = 32

// refusedOutlets are those of --refused-to and --late-to.
type refusedOutlets struct {
	shared *lane.Outlet // nil without Config.RefusedTo
	late   *lane.Outlet // nil without Config.LateTo
	all    []*lane.Outlet
}

// openRefusedTo returns the shared outlet for no processor.
func (g *Gateway) openRefusedTo(name string, processor sinks.Processor) *lane.Outlet {
	if processor == nil {
		return g.refused.shared
	}
	c := &g.config
	queueBytes := max(c.MaxMemoryBytes/refusedPart, 2*c.MaxRecordBytes, 16*ringbuf.SegmentBytes)
	outlet := lane.OpenOutlet(name, processor, queueBytes, g.surroundings())
	g.refused.all = append(g.refused.all, outlet)
	return outlet
}

func (r refusedOutlets) close() (err error) {
	for _, outlet := range r.all {
		err = errors.Join(err, outlet.Close())
	}
	return err
}
