package monitor

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// quotaCores is the least CPU quota of the process's cgroup and those above it, or +Inf. root is the file system.
func quotaCores(root fs.FS) float64 {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // most levels have no such file
		return string(text)
	}
	cores := math.Inf(1)
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu") {
			continue
		}
		// In a container, the mount's top is the group itself.
		for group, done := path.Join("/", group), false; !done; group, done = path.Dir(group), group == "/" {
			folder := path.Join("sys/fs/cgroup", controllers, group)
			version2, version1 := read(folder, "cpu.max"), read(folder, "cpu.cfs_quota_us")+" "+read(folder, "cpu.cfs_period_us")
			cores = min(cores, ratio(version2), ratio(version1))
		}
	}
	return cores
}

// ratio reads "QUOTA PERIOD".
func ratio(text string) float64 {
	if words := strings.Fields(text); len(words) == 2 {
		quota, _ := strconv.ParseFloat(words[0], 64)
		period, _ := strconv.ParseFloat(words[1], 64)
		if quota > 0 && period > 0 {
			return quota / period
		}
	}
	return math.Inf(1)
}
