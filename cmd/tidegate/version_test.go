package main

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
)

func TestVersionPrefersTheReleaseToTheModule(t *testing.T) {
	installed := debug.BuildInfo{Main: debug.Module{Version: "v1.2.0"}}
	cloned := installed
	cloned.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"}}
	for want, got := range map[string]string{
		"(devel) (go": describeBuild("", new(debug.BuildInfo)),
		"v1.2.0 (go":  describeBuild("", &installed),
		"v1.3.0 (commit 0123456789ab, modified, go": describeBuild("v1.3.0", &cloned),
	} {
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q…", got, want)
		}
	}
	stdout, _, _ := run(t, "", "--version")
	wantParts(t, stdout, "tidegate version ", runtime.GOOS+"/"+runtime.GOARCH)
}
