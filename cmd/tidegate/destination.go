package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/tidegate/tidegate/sinks"
)

var secretHeader = regexp.MustCompile(`(?i)^[^:]*(auth|cookie|key|passw|secret|sign|token)`)

// destinationOf leaves credentials out, so that they can change.
func destinationOf(address string) string {
	if hasScheme(address, []string{"exec", "file", "mean"}) {
		return address
	}
	return sinks.WithoutCredentials(address)
}

// setDestinations ties what a data folder holds for a sink to its address, unless it has a name of its own.
// Sinks with one address differ by their routing and headers, and failing that by their order.
func setDestinations(all []sinkSettings) {
	users, uses := map[string]int{}, map[string]int{}
	for _, sink := range all {
		if !sink.named {
			users[destinationOf(sink.address)]++
		}
	}
	for i, sink := range all {
		if sink.named {
			continue
		}
		destination := destinationOf(sink.address)
		if users[destination] > 1 {
			destination += fmt.Sprintf("\n%q %q %q %q", sink.From, sink.Where, sink.Select, slices.DeleteFunc(slices.Clone(sink.headers), secretHeader.MatchString))
		}
		all[i].Destination = unique(uses, destination)
	}
}
