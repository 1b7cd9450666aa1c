package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadgenCheckpointsScoresEachModelOnEachWorkload(t *testing.T) {
	stdout, stderr, code := run(t, "", "loadgen", "checkpoints", "--checkpoints", "10", "--data-dir", t.TempDir(), "--csv")
	if code != 0 || strings.Count(stdout, "\n") != 13 {
		t.Fatalf("exit code %d\n%s%s", code, stdout, stderr)
	}
	wantParts(t, stdout, "cpu,forest,2,", "memory,neighbours,2,", "network,line,2,", "network,last,2,", ",0.97\n")
}

func TestLoadgenCheckpointsNamesTheBadFlag(t *testing.T) {
	for flag, value := range map[string]string{"--checkpoints": "3", "--workloads": "cpu,disk", "--data-dir": filepath.Join(t.TempDir(), "absent")} {
		if _, stderr, code := run(t, "", "loadgen", "checkpoints", flag, value); code == 0 || !strings.Contains(stderr, flag) {
			t.Errorf("%s %s: exit code %d, %s", flag, value, code, stderr)
		}
	}
}
