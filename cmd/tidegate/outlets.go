package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/sinks"
)

// outlet is the processor for --shed-to or --refused-to, or nil without an address.
// It has the gateway's settings: a sink's own headers are for its job alone.
func (s *serveSettings) outlet(flag, address string, config *gateway.Config) (sinks.Processor, error) {
	if address == "" {
		return nil, nil
	}
	own := s.delivery
	own.address, own.Name = address, flag+" "+laneName(address)
	processor, err := own.processor(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return processor, nil
}

// addOutlets gives each lane a file of its own for shed records, since they must not be sent again to another.
func (s *serveSettings) addOutlets(sink *sinkSettings, shedFiles map[string]int, config *gateway.Config) (err error) {
	shedTo := sink.shedTo
	if hasScheme(sink.address, []string{"file"}) && (shedTo == sink.address || sink.refusedTo == sink.address) {
		return usagef("--shed-to or --refused-to names the sink's own file; give it another")
	}
	if shedFiles[shedTo]++; hasScheme(shedTo, []string{"file"}) && shedFiles[shedTo] > 1 {
		shedTo = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(shedTo, filepath.Ext(shedTo)), shedFiles[shedTo], filepath.Ext(shedTo))
	}
	if sink.ShedTo, err = s.outlet("--shed-to", shedTo, config); err != nil || sink.refusedTo == s.delivery.refusedTo {
		return err
	}
	sink.RefusedTo, err = s.outlet("--refused-to", sink.refusedTo, config)
	return err
}
