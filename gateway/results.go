package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/sinks"
)

func (c Config) validateResults() error {
	for _, l := range c.Lanes {
		if l.Results == "" {
			if l.MergesResults {
				return fmt.Errorf("lane %s has results-merge but no results; name their stream", l.Name)
			}
			continue
		}
		if producer, ok := l.Processor.(sinks.Producer); !ok || !producer.GivesResults() {
			return fmt.Errorf("lane %s gives no results; only an HTTP job does, or a program with --exec-ack", l.Name)
		}
		if _, err := c.streamIndex(l.Results); err != nil {
			return fmt.Errorf("the results of lane %s: %w", l.Name, err)
		}
		if _, err := c.jobsBefore(l.Results); err != nil {
			return err
		}
	}
	return nil
}

// jobsBefore is the length of the longest chain of jobs whose results lead to a stream. after are the streams further down.
func (c Config) jobsBefore(stream string, after ...string) (most int, _ error) {
	path := slices.Concat([]string{stream}, after)
	if slices.Contains(after, stream) {
		return 0, fmt.Errorf("results would go round in a loop (%s); send them to another stream", strings.Join(path, " → "))
	}
	for _, l := range c.Lanes {
		for i := 0; l.Results == stream && i < len(l.From); i++ {
			jobs, err := c.jobsBefore(l.From[i], path...)
			if err != nil {
				return 0, err
			}
			most = max(most, jobs+1)
		}
	}
	return most, nil
}

// drainInOrder seals a stream only once the lanes whose results it takes have drained.
func (g *Gateway) drainInOrder() {
	stages, stageOf := make([]int, len(g.targets)), map[*lane.Lane]int{}
	for i, t := range g.targets {
		stages[i], _ = g.config.jobsBefore(t.Name()) // Validate has passed it
		for _, l := range t.Lanes() {
			stageOf[l] = max(stageOf[l], stages[i])
		}
	}
	for stage := range slices.Max(stages) + 1 {
		for i, t := range g.targets {
			if stages[i] == stage {
				t.Seal()
			}
		}
		lanes := slices.DeleteFunc(g.streamLanes(), func(l *lane.Lane) bool { return stageOf[l] != stage })
		_ = inParallel(lanes, func(l *lane.Lane) error { l.Drain(); return nil })
	}
}
