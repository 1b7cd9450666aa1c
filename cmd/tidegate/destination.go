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
// Sinks with one address differ by their routing and headers, then by their credentials, and failing that by their order.
func setDestinations(all []sinkSettings) {
	for _, detail := range []func(sinkSettings) string{
		func(s sinkSettings) string { return destinationOf(s.address) },
		func(s sinkSettings) string {
			return fmt.Sprintf("\n%q %q %q %q", s.From, s.Where, s.Select, slices.DeleteFunc(slices.Clone(s.headers), secretHeader.MatchString))
		},
		func(s sinkSettings) string { return fmt.Sprintf("\n%q %q", s.address, s.headers) },
	} {
		users := map[string]int{}
		for _, sink := range all {
			users[sink.Destination]++
		}
		for i, sink := range all {
			if !sink.named && (sink.Destination == "" || users[sink.Destination] > 1) {
				all[i].Destination += detail(sink)
			}
		}
	}
	uses := map[string]int{}
	for i, sink := range all {
		if !sink.named {
			all[i].Destination = unique(uses, sink.Destination)
		}
	}
}
