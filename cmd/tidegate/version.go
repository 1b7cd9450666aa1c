package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"

	"github.com/tidegate/tidegate/gateway/stats"
)

// releaseVersion is set by the linker; see .goreleaser.yaml.
var releaseVersion string

func version() string {
	build, _ := debug.ReadBuildInfo()
	return describeBuild(releaseVersion, cmp.Or(build, new(debug.BuildInfo)))
}

func thisProgram() stats.Program {
	name, _, _ := strings.Cut(version(), " ")
	return stats.Program{Version: name, FailedReloads: new(atomic.Uint64)}
}

func describeBuild(release string, build *debug.BuildInfo) string {
	var commit, modified string
	for _, setting := range build.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = fmt.Sprintf("commit %.12s, ", setting.Value)
		case setting.Key == "vcs.modified" && setting.Value == "true":
			modified = "modified, "
		}
	}
	name := cmp.Or(release, build.Main.Version, "(devel)")
	return fmt.Sprintf("%s (%s%s%s, %s/%s)", name, commit, modified, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
