package main

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// plainWord is a part of a path that is unlikely to be a secret, as keys are long or mixed.
var plainWord = regexp.MustCompile(`^[a-z][a-z_-]{0,15}[0-9]?$`)

// setLabels tells several sinks with URLs apart, each by the first part of its path that no other has.
func setLabels(all []sinkSettings) {
	paths := map[int][]string{}
	for i, sink := range all {
		if u, err := url.Parse(datePart.ReplaceAllString(sink.address, "")); err == nil && u.Host != "" {
			paths[i] = strings.Split(strings.Trim(u.Path, "/"), "/")
		}
	}
	if len(paths) < 2 {
		return
	}
	for i, path := range paths {
		at := slices.IndexFunc(path, func(part string) bool {
			for other := range paths {
				if other != i && slices.Contains(paths[other], part) {
					return false
				}
			}
			return true
		})
		if at >= 0 && plainWord.MatchString(path[at]) && !all[i].named {
			all[i].Label = hostOnly(all[i].address) + strings.Repeat("/…", min(at, 1)) + "/" + path[at]
		}
	}
}
