package monitor

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestQuotaIsTheLeastOfTheGroupAndThoseAbove(t *testing.T) {
	const groups, top = "proc/self/cgroup", "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files map[string]string
		want  float64
	}{
		"no cgroups": {nil, math.Inf(1)},
		"no quota":   {map[string]string{groups: "0::/a\n", top + "a/cpu.max": "max 100000\n"}, math.Inf(1)},
		"parent":     {map[string]string{groups: "0::/a/b\n", top + "a/cpu.max": "50000 100000\n", top + "a/b/cpu.max": "150000 100000\n"}, 0.5},
		"version 1 in a container": {map[string]string{
			groups: "5:memory:/pod\n4:cpu,cpuacct:/pod\n", top + "cpu,cpuacct/cpu.cfs_quota_us": "25000\n", top + "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
		}, 0.25},
		"version 1 without": {map[string]string{groups: "1:cpu:/\n", top + "cpu/cpu.cfs_quota_us": "-1\n", top + "cpu/cpu.cfs_period_us": "100000\n"}, math.Inf(1)},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := quotaCores(root); got != c.want {
			t.Errorf("%s: %v cores, want %v", name, got, c.want)
		}
	}
}
